cmake_minimum_required(VERSION 3.21)
project(game NONE)
find_package(spvd REQUIRED)

spvd_add_shaders(shaders
  SOURCES shaders/lit.frag shaders/flat.frag shaders/post/glow.frag
  INCLUDE_DIRECTORIES include
  DEFINES GAIN=2.0
  FLAGS -Oconfig=release.flags)

# A second call for the same target, with a module that is compiled already.
spvd_add_shaders(shaders SOURCES mesh.vert.spv OUTPUT_DIRECTORY ready)

get_target_property(outputs shaders SPVD_OUTPUTS)
list(LENGTH outputs count)
if(NOT count EQUAL 4 OR NOT TARGET spvd::client)
  message(FATAL_ERROR "outputs: ${outputs}")
endif()
