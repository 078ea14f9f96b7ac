# Ragged batches. Paths are relative to src/.

target_sources(matstack_core PRIVATE
  cpu/members.cpp frontend/grouping.cpp frontend/members.cpp frontend/ragged_layout.cpp
  ops/ragged/plan.cpp ops/ragged/run.cpp)
if(MATSTACK_WITH_CUDA)
  target_sources(matstack_core PRIVATE cuda/members.cu cuda/side_streams.cpp)
endif()
if(MATSTACK_BUILD_LIBRARY)
  matstack_add_objects(matstack_ragged ops/ragged/functions.cpp ops/ragged/ragged.cpp)
  target_compile_definitions(matstack_ragged PRIVATE MATSTACK_WITH_CUDA=$<BOOL:${MATSTACK_WITH_CUDA}>)
  target_sources(matstack PRIVATE $<TARGET_OBJECTS:matstack_ragged>)
endif()
