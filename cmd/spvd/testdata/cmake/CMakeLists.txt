cmake_minimum_required(VERSION 3.21)
project(game NONE)
find_package(spvd 999 QUIET)
if(spvd_FOUND)
  message(FATAL_ERROR "spvd ${spvd_VERSION} passes for a later version")
endif()
set(spvd_DIR "${MODULE}" CACHE PATH "" FORCE)
find_package(spvd 0 REQUIRED)

spvd_add_shaders(shaders
  SOURCES shaders/lit.frag "$<$<CONFIG:Release>:shaders/post/glow.frag>" "$<$<CONFIG:Debug>:shaders/flat.frag>"
  INCLUDE_DIRECTORIES "$<$<CONFIG:Release>:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<$<CONFIG:Debug>:/nowhere>"
  DEFINES "$<$<CONFIG:Release>:N;GAIN=max(2.0,1.0)>" "$<$<CONFIG:Debug>:GAIN=oops>"
  COMPILE_OPTIONS "$<$<CONFIG:Debug>:--oops>"
  FLAGS "$<IF:$<CONFIG:Release>,-Oconfig=release.flags,--oops>")

# More calls for the same target: one source with several sets of defines, and a module that is compiled already.
spvd_add_shaders(shaders SOURCES shaders/flat.frag VARIANT low PERMUTATIONS GAIN=1.0,2.0 A=1 OUTPUT_DIRECTORY "$<CONFIG>")
spvd_add_shaders(shaders SOURCES mesh.vert.spv OUTPUT_DIRECTORY ready)

get_target_property(outputs shaders SPVD_OUTPUTS)
list(LENGTH outputs count)
if(NOT count EQUAL 6 OR NOT TARGET spvd::client)
  message(FATAL_ERROR "outputs: ${outputs}")
endif()
