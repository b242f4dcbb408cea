#define AMBIENT 0.25
