# spvd_add_shaders(<target> SOURCES <file>...
#                  [FLAGS <optimizer flag>...]
#                  [OUTPUT_DIRECTORY <dir>]
#                  [INCLUDE_DIRECTORIES <dir>...] [DEFINES <NAME[=VALUE]>...]
#                  [VARIANT <name>] [PERMUTATIONS <NAME=VALUE,VALUE...>...]
#                  [TARGET_ENV <env>] [COMPILE_OPTIONS <option>...])
#
# Compiles and optimizes GLSL sources through spvd's cache. Load this file
# with find_package(spvd) or include(). docs/build-systems.md describes it.

if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "spvd_add_shaders needs CMake 3.21 or later")
endif()

# As a script, this file mends a dependency file: glslc does not escape the spaces
# in paths. All paths are absolute, which tells those spaces from separators.
if(CMAKE_SCRIPT_MODE_FILE AND DEFINED SPVD_DEPFILE)
  cmake_policy(VERSION 3.21)
  file(READ "${SPVD_DEPFILE}" rule)
  string(REGEX REPLACE [[\\? ]] [[\\ ]] rule "${rule}")
  string(REGEX REPLACE [[\\ (/|[A-Za-z]:)]] [[ \1]] rule "${rule}")
  file(WRITE "${SPVD_DEPFILE}" "${rule}")
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

find_program(SPVD_OPT spvd-opt HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" DOC "spvd's thin client")
file(REAL_PATH "${SPVD_OPT}" _spvd_programs)
cmake_path(GET _spvd_programs PARENT_PATH _spvd_programs)
find_program(SPVD_CC spvd-cc HINTS "${_spvd_programs}" NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH DOC "spvd's launcher for compilers")
find_program(SPVD_PROGRAM spvd HINTS "${_spvd_programs}" NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH DOC "spvd, which holds the optimizer")
find_program(SPVD_GLSL_COMPILER NAMES glslc glslang glslangValidator HINTS ENV VULKAN_SDK PATH_SUFFIXES bin
  DOC "glslc or glslang, for spvd_add_shaders")
find_path(SPVD_INCLUDE_DIR spvd.h NO_CMAKE_FIND_ROOT_PATH
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../include" "${CMAKE_CURRENT_LIST_DIR}/../c")

if(NOT SPVD_OPT OR NOT SPVD_CC OR NOT SPVD_PROGRAM)
  set(spvd_FOUND FALSE)
  set(spvd_NOT_FOUND_MESSAGE "spvd, spvd-opt and spvd-cc were not all found: put them on the PATH, or set SPVD_OPT")
endif()
if(SPVD_INCLUDE_DIR AND NOT TARGET spvd::client)
  add_library(spvd::client INTERFACE IMPORTED)
  target_include_directories(spvd::client INTERFACE "${SPVD_INCLUDE_DIR}")
endif()

# Appends each item of the list named items to the list named words, with prefix before it.
# A generator expression may stand for any number of items.
function(_spvd_append words prefix items)
  foreach(item IN LISTS ${items})
    string(REPLACE ";" "$<SEMICOLON>" item "${item}")
    if(prefix AND item MATCHES "^\\$<")
      list(APPEND ${words} "$<$<NOT:$<STREQUAL:$<JOIN:${item},>,>>:${prefix}$<JOIN:${item},$<SEMICOLON>${prefix}>>")
      continue()
    elseif(prefix STREQUAL "-I")
      cmake_path(ABSOLUTE_PATH item NORMALIZE)
    endif()
    list(APPEND ${words} "${prefix}${item}")
  endforeach()
  set(${words} "${${words}}" PARENT_SCOPE)
endfunction()

# Sets the list named combinations to every choice of one value for each NAME=VALUE,VALUE...
# A choice is a comma before each NAME=VALUE, and one at the end.
function(_spvd_combine combinations axes)
  set(choices ",")
  list(TRANSFORM axes REPLACE "^([^=]*)=" "\\1 =") # So that A comes before A1, as in a project's outputs.
  list(SORT axes)
  foreach(axis IN LISTS axes)
    if(NOT axis MATCHES "^([A-Za-z_][A-Za-z0-9_]*) =([A-Za-z0-9_.,-]+)$")
      message(FATAL_ERROR "spvd_add_shaders: each of PERMUTATIONS is NAME=VALUE,VALUE, with letters, digits and _.- in a value")
    endif()
    set(name "${CMAKE_MATCH_1}")
    string(REPLACE "," ";" values "${CMAKE_MATCH_2}")
    set(longer "")
    foreach(choice IN LISTS choices)
      foreach(value IN LISTS values)
        list(APPEND longer "${choice}${name}=${value},")
      endforeach()
    endforeach()
    set(choices "${longer}")
  endforeach()
  set(${combinations} "${choices}" PARENT_SCOPE)
endfunction()

# The next three functions read the arguments of spvd_add_shaders.

# Adds the rule that compiles source to output, with the compiler's own optimizer off.
function(_spvd_compile source defines output name)
  if(NOT SPVD_GLSL_COMPILER)
    message(FATAL_ERROR "spvd_add_shaders: ${name} needs glslc or glslang: put one on the PATH, or set SPVD_GLSL_COMPILER")
  endif()
  cmake_path(GET SPVD_GLSL_COMPILER STEM compiler)
  if(compiler MATCHES "glslc")
    set(options -O0 -MD -MF "${output}.d" "--target-env=${arg_TARGET_ENV}")
    set(mend COMMAND "${CMAKE_COMMAND}" "-DSPVD_DEPFILE=${output}.d" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
  else()
    set(options -V -Od --quiet --depfile "${output}.d" --target-env "${arg_TARGET_ENV}")
    set(mend "")
  endif()
  _spvd_append(options -I arg_INCLUDE_DIRECTORIES)
  _spvd_append(options -D arg_DEFINES)
  _spvd_append(options -D defines)
  _spvd_append(options "" arg_COMPILE_OPTIONS)
  cmake_path(GET output PARENT_PATH folder)
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND "${SPVD_CC}" "${SPVD_GLSL_COMPILER}" ${options} "${source}" -o "${output}"
    ${mend}
    DEPENDS "${source}" "${SPVD_GLSL_COMPILER}"
    DEPFILE "${output}.d"
    COMMENT "Compiling ${name}"
    VERBATIM COMMAND_EXPAND_LISTS)
endfunction()

function(_spvd_optimize module output name)
  set(flags "")
  _spvd_append(flags "" arg_FLAGS)
  set(flag_files "")
  foreach(flag IN LISTS flags)
    if(flag MATCHES "^-Oconfig=(.+)" OR flag MATCHES "[:,>]-Oconfig=([^,>$]+)")
      list(APPEND flag_files "${CMAKE_MATCH_1}")
    endif()
  endforeach()
  cmake_path(GET output PARENT_PATH folder)
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND "${SPVD_OPT}" ${flags} "${module}" -o "${output}"
    DEPENDS "${module}" "${SPVD_OPT}" "${SPVD_PROGRAM}" ${flag_files}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Optimizing ${name}"
    VERBATIM COMMAND_EXPAND_LISTS)
endfunction()

# Adds the rules for one result of source, and sets output to its path.
function(_spvd_add_result source choice)
  cmake_path(IS_PREFIX CMAKE_CURRENT_SOURCE_DIR "${source}" in_sources)
  cmake_path(IS_PREFIX CMAKE_CURRENT_BINARY_DIR "${source}" generated)
  if(generated)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" OUTPUT_VARIABLE name)
  elseif(in_sources)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
  else()
    cmake_path(GET source FILENAME name)
  endif()
  string(REGEX MATCHALL "[^,]+" defines "${choice}")
  string(REGEX REPLACE "\\.spv$" "" name "${name}")
  string(REPLACE "=" "-" labels "${defines}")
  string(JOIN "." name "${name}" ${arg_VARIANT} ${labels})

  cmake_path(APPEND CMAKE_CURRENT_BINARY_DIR "${arg_OUTPUT_DIRECTORY}" "${name}.spv" OUTPUT_VARIABLE output)
  cmake_path(NORMAL_PATH output)
  if(output STREQUAL source OR output IN_LIST outputs)
    message(FATAL_ERROR "spvd_add_shaders: ${source} would overwrite ${output}: give it a VARIANT or another OUTPUT_DIRECTORY")
  endif()
  set(module "${source}")
  if(NOT source MATCHES "\\.spv$")
    set(module "${scratch}/${name}.spv")
    _spvd_compile("${source}" "${defines}" "${module}" "${name}")
  elseif(arg_PERMUTATIONS)
    message(FATAL_ERROR "spvd_add_shaders: ${source} is compiled already, so it cannot have PERMUTATIONS")
  endif()
  _spvd_optimize("${module}" "${output}" "${name}.spv")
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(spvd_add_shaders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OUTPUT_DIRECTORY;TARGET_ENV;VARIANT"
    "SOURCES;FLAGS;INCLUDE_DIRECTORIES;DEFINES;PERMUTATIONS;COMPILE_OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_SOURCES)
    message(FATAL_ERROR "usage: spvd_add_shaders(<target> SOURCES <file>... [FLAGS <flag>...])")
  elseif(NOT SPVD_OPT OR NOT SPVD_CC OR NOT SPVD_PROGRAM)
    message(FATAL_ERROR "spvd_add_shaders: spvd, spvd-opt and spvd-cc were not all found: put them on the PATH, or set SPVD_OPT")
  endif()
  if(NOT DEFINED arg_FLAGS)
    set(arg_FLAGS -O)
  endif()
  if(NOT DEFINED arg_TARGET_ENV)
    set(arg_TARGET_ENV vulkan1.0)
  endif()
  _spvd_combine(choices "${arg_PERMUTATIONS}")

  # The rules belong to a target of their own, and each call gets another.
  set(rules "${target}")
  set(count 0)
  while(TARGET "${rules}")
    math(EXPR count "${count} + 1")
    set(rules "${target}_shaders${count}")
  endwhile()
  set(scratch "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${rules}.spvd")
  if(arg_OUTPUT_DIRECTORY MATCHES "\\$<")
    string(APPEND scratch "/$<CONFIG>")
  endif()

  set(outputs "")
  set(wanted "")
  foreach(source IN LISTS arg_SOURCES)
    set(condition "")
    if(source MATCHES "^\\$<(\\$<.+>):([^<>;]+)>$")
      set(condition "${CMAKE_MATCH_1}")
      set(source "${CMAKE_MATCH_2}")
    elseif(source MATCHES "\\$<")
      message(FATAL_ERROR "spvd_add_shaders: ${source}: among SOURCES, a generator expression must be $<CONDITION:FILE>")
    endif()
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    foreach(choice IN LISTS choices)
      _spvd_add_result("${source}" "${choice}")
      list(APPEND outputs "${output}")
      if(condition)
        set(output "$<${condition}:${output}>")
      endif()
      list(APPEND wanted "${output}")
    endforeach()
  endforeach()

  if(rules STREQUAL target)
    add_custom_target("${target}" ALL DEPENDS ${wanted})
  else()
    add_custom_target("${rules}" DEPENDS ${wanted})
    add_dependencies("${target}" "${rules}")
  endif()
  set_property(TARGET "${target}" APPEND PROPERTY SPVD_OUTPUTS ${wanted})
endfunction()

cmake_policy(POP)
