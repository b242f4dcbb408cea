package reduce

import (
	"cmp"
	"context"
	"crypto/sha256"
	"sync"
)

type digest = [sha256.Size]byte

// oracle runs the test, once for each module.
type oracle struct {
	test     Test
	verdicts map[digest]bool
}

func newOracle(test Test) oracle { return oracle{test, map[digest]bool{}} }

func (o oracle) runs() int { return len(o.verdicts) }

func (o oracle) verdict(module []byte) (interesting, known bool) {
	interesting, known = o.verdicts[sha256.Sum256(module)]
	return interesting, known
}

func (o oracle) ask(ctx context.Context, module []byte) (interesting bool, err error) {
	err = o.learn(ctx, module)
	interesting, _ = o.verdict(module)
	return interesting, err
}

// learn tests, all at once, those of the modules that have no verdict yet.
func (o oracle) learn(ctx context.Context, modules ...[]byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	type run struct {
		interesting bool
		err         error
	}
	runs := map[digest]*run{}
	var running sync.WaitGroup
	for _, module := range modules {
		key := sha256.Sum256(module)
		if _, known := o.verdicts[key]; !known && runs[key] == nil {
			r := new(run)
			runs[key] = r
			running.Go(func() { r.interesting, r.err = o.test(ctx, module) })
		}
	}
	running.Wait()
	var failure error
	for key, r := range runs {
		if failure = cmp.Or(failure, r.err); r.err == nil {
			o.verdicts[key] = r.interesting
		}
	}
	return failure
}
