# Fused functions. Paths are relative to src/.

# NVRTC gets its headers from the library itself, which may be installed without them.
file(GLOB embedded_headers CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/include/matstack/detail/*.h kernels/*.h fusion/device/*.h fusion/device/std/*)
set(embedder ${PROJECT_SOURCE_DIR}/cmake/EmbedHeaders.cmake)
add_custom_command(OUTPUT fusion/kernel_headers.cpp
  COMMAND ${CMAKE_COMMAND} "-DHEADERS=${embedded_headers}" -DROOT=${PROJECT_SOURCE_DIR}
          -DOUTPUT=fusion/kernel_headers.cpp -P ${embedder}
  DEPENDS ${embedded_headers} ${embedder} VERBATIM)

set(fusion_sources
  fusion/allocate.cpp fusion/complex_maps.cpp fusion/cuda_source.cpp fusion/disk_cache.cpp
  fusion/graph.cpp fusion/kernel_writer.cpp fusion/optimise.cpp fusion/program.cpp
  fusion/step_kernels.cpp fusion/steps.cpp fusion/team_kernel.cpp fusion/text.cpp
  fusion/thread_kernel.cpp cpu/fused/kernel_steps.cpp cpu/fused/schedule.cpp)
# These run once for each program, so optimising them much would only lengthen the build.
set_property(SOURCE ${fusion_sources} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
target_sources(matstack_core PRIVATE ${fusion_sources} cpu/fused/run.cpp frontend/fused.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/fusion/kernel_headers.cpp)
if(MATSTACK_WITH_CUDA)
  target_sources(matstack_core PRIVATE cuda/fused/launch.cpp cuda/fused/nvrtc.cpp)
endif()

# Tracing in C++, which the Python package leaves out.
set(cpp_fusion_sources ops/fuse/by_steps.cpp ops/fuse/call.cpp ops/fuse/chain.cpp
  ops/fuse/traced_steps.cpp)
set_property(SOURCE ${cpp_fusion_sources} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
