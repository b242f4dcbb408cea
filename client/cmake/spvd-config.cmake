# spvd_add_shaders(<target> SOURCES <file>...
#                  [FLAGS <optimizer flag>...]
#                  [OUTPUT_DIRECTORY <dir>]
#                  [INCLUDE_DIRECTORIES <dir>...] [DEFINES <NAME[=VALUE]>...]
#                  [TARGET_ENV <env>] [COMPILE_OPTIONS <option>...])
#
# Compiles GLSL sources and optimizes them through spvd's cache. Load this file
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
find_program(SPVD_GLSL_COMPILER NAMES glslc glslang glslangValidator HINTS ENV VULKAN_SDK PATH_SUFFIXES bin
  DOC "glslc or glslang, for spvd_add_shaders")
find_path(SPVD_INCLUDE_DIR spvd.h NO_CMAKE_FIND_ROOT_PATH
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../include" "${CMAKE_CURRENT_LIST_DIR}/../c")

if(NOT SPVD_OPT)
  set(spvd_FOUND FALSE)
  set(spvd_NOT_FOUND_MESSAGE "spvd-opt was not found: put it on the PATH, or set SPVD_OPT")
endif()
if(SPVD_INCLUDE_DIR AND NOT TARGET spvd::client)
  add_library(spvd::client INTERFACE IMPORTED)
  target_include_directories(spvd::client INTERFACE "${SPVD_INCLUDE_DIR}")
endif()

# Adds the rule that compiles source to output, with the compiler's own optimizer off.
# It reads the arguments of spvd_add_shaders.
function(_spvd_compile source output name)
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
  foreach(folder IN LISTS arg_INCLUDE_DIRECTORIES)
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    list(APPEND options "-I${folder}")
  endforeach()
  list(TRANSFORM arg_DEFINES PREPEND -D)
  cmake_path(GET output PARENT_PATH folder)
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND "${SPVD_GLSL_COMPILER}" ${options} ${arg_DEFINES} ${arg_COMPILE_OPTIONS} "${source}" -o "${output}"
    ${mend}
    DEPENDS "${source}" "${SPVD_GLSL_COMPILER}"
    DEPFILE "${output}.d"
    COMMENT "Compiling ${name}"
    VERBATIM COMMAND_EXPAND_LISTS)
endfunction()

function(spvd_add_shaders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OUTPUT_DIRECTORY;TARGET_ENV"
    "SOURCES;FLAGS;INCLUDE_DIRECTORIES;DEFINES;COMPILE_OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_SOURCES)
    message(FATAL_ERROR "usage: spvd_add_shaders(<target> SOURCES <file>... [FLAGS <flag>...])")
  endif()
  if(NOT SPVD_OPT)
    message(FATAL_ERROR "spvd_add_shaders: spvd-opt was not found: put it on the PATH, or set SPVD_OPT")
  endif()
  if(NOT DEFINED arg_FLAGS)
    set(arg_FLAGS -O)
  endif()
  if(NOT DEFINED arg_TARGET_ENV)
    set(arg_TARGET_ENV vulkan1.0)
  endif()
  cmake_path(APPEND CMAKE_CURRENT_BINARY_DIR "${arg_OUTPUT_DIRECTORY}" OUTPUT_VARIABLE output_folder)

  set(flag_files ${arg_FLAGS})
  list(FILTER flag_files INCLUDE REGEX "^-Oconfig=")
  list(TRANSFORM flag_files REPLACE "^-Oconfig=" "")

  # The rules belong to a target of their own, and each call gets another.
  set(rules "${target}")
  set(count 0)
  while(TARGET "${rules}")
    math(EXPR count "${count} + 1")
    set(rules "${target}_shaders${count}")
  endwhile()

  set(outputs "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(IS_PREFIX CMAKE_CURRENT_SOURCE_DIR "${source}" in_sources)
    cmake_path(IS_PREFIX CMAKE_CURRENT_BINARY_DIR "${source}" generated)
    if(generated)
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" OUTPUT_VARIABLE name)
    elseif(in_sources)
      cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
    else()
      cmake_path(GET source FILENAME name)
    endif()

    if(name MATCHES "\\.spv$")
      set(module "${source}")
    else()
      set(module "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${rules}.spvd/${name}.spv")
      _spvd_compile("${source}" "${module}" "${name}")
      string(APPEND name ".spv")
    endif()
    cmake_path(APPEND output_folder "${name}" OUTPUT_VARIABLE output)
    cmake_path(NORMAL_PATH output)
    if(output STREQUAL source OR output IN_LIST outputs)
      message(FATAL_ERROR "spvd_add_shaders: ${source} would overwrite ${output}: give it another OUTPUT_DIRECTORY")
    endif()
    cmake_path(GET output PARENT_PATH folder)
    add_custom_command(OUTPUT "${output}"
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
      COMMAND "${SPVD_OPT}" ${arg_FLAGS} "${module}" -o "${output}"
      DEPENDS "${module}" "${SPVD_OPT}" ${flag_files}
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMENT "Optimizing ${name}"
      VERBATIM COMMAND_EXPAND_LISTS)
    list(APPEND outputs "${output}")
  endforeach()

  if(rules STREQUAL target)
    add_custom_target("${target}" ALL DEPENDS ${outputs})
  else()
    add_custom_target("${rules}" DEPENDS ${outputs})
    add_dependencies("${target}" "${rules}")
  endif()
  set_property(TARGET "${target}" APPEND PROPERTY SPVD_OUTPUTS ${outputs})
endfunction()

cmake_policy(POP)
