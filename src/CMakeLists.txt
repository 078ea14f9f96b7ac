find_package(Threads REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(all_instruction_sets baseline avx2 avx512)
else()
  set(all_instruction_sets baseline)
endif()
set(MATSTACK_INSTRUCTION_SETS "${all_instruction_sets}" CACHE STRING "Builds of the CPU kernels")
set(baseline_flags "")
set(avx2_flags -mavx2 -mfma)
set(avx512_flags -mavx2 -mfma -mavx512f -mavx512dq -mavx512vl -mavx512bw)
# Otherwise GCC copies a struct of two registers in 16-byte pieces, and the next whole load stalls.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-mmove-max=256 MATSTACK_HAS_MOVE_MAX)
if(MATSTACK_HAS_MOVE_MAX)
  list(APPEND avx2_flags -mmove-max=256 -mstore-max=256)
  list(APPEND avx512_flags -mmove-max=512 -mstore-max=512)
endif()

# This sets `families`, each of which has a file in ops/ and in kernels/.
include(${PROJECT_SOURCE_DIR}/cmake/Problems.cmake)

function(matstack_add_objects target)
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include
                                              ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -fno-math-errno>)
  # Masks combine by & and |, and a scalar's mask is a bool.
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-bitwise-instead-of-logical>)
endfunction()

matstack_add_objects(matstack_core
  core/array.cpp core/buffer.cpp core/types.cpp core/view.cpp
  frontend/call.cpp frontend/checks.cpp frontend/config.cpp frontend/copy.cpp frontend/device.cpp
  frontend/slicer.cpp frontend/status.cpp frontend/tensor.cpp)
target_link_libraries(matstack_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
# The CPU wheel calls a CUDA back end that it does not hold.
target_compile_definitions(matstack_core PUBLIC
  MATSTACK_WITH_CUDA=$<OR:$<BOOL:${MATSTACK_WITH_CUDA}>,$<STREQUAL:${MATSTACK_WHEEL},cpu>>)
set_property(SOURCE frontend/config.cpp fusion/disk_cache.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  MATSTACK_VERSION="${PROJECT_VERSION}")
list(TRANSFORM families REPLACE ".+" "ops/\\0.cpp" OUTPUT_VARIABLE ops_sources)
target_sources(matstack_core PRIVATE ${ops_sources} ops/lstsq.cpp ops/pieces.cpp ops/spec.cpp)
# Linking an object library passes its objects on to direct users only, and not those of others.
set(kernel_objects "")

include(cpu/sources.cmake)
foreach(set baseline avx2 avx512)
  string(TOUPPER ${set} upper_set)
  target_compile_definitions(matstack_core PRIVATE
    MATSTACK_WITH_${upper_set}=$<IN_LIST:${set},$<TARGET_PROPERTY:INSTRUCTION_SETS>>)
  if(set IN_LIST MATSTACK_INSTRUCTION_SETS)
    matstack_add_objects(matstack_${set} ${lane_sources})
    target_compile_definitions(matstack_${set} PRIVATE MATSTACK_TARGET=${set})
    # The kernels unroll and vectorise by hand, so -O3 would add only build time. Merged loads of a
    # tile's fields would stall on the stores that have just set them.
    target_compile_options(matstack_${set} PRIVATE ${${set}_flags} -ffp-contract=fast
                                                   -fno-tree-slp-vectorize
                                                   $<$<CONFIG:Release>:-O2>)
    list(APPEND kernel_objects $<TARGET_OBJECTS:matstack_${set}>)
  endif()
endforeach()
set_target_properties(matstack_core PROPERTIES INSTRUCTION_SETS "${MATSTACK_INSTRUCTION_SETS}")
target_sources(matstack_core INTERFACE ${kernel_objects})

if(MATSTACK_WITH_CUDA)
  matstack_family_sources(cuda_sources cuda cu route.cuh MATSTACK_ROUTE_TILE_KERNEL
                          cholesky eigh lu matmul matrix_functions qr rank svd triangular)
  list(TRANSFORM cuda_sources REPLACE "^cuda/lu.cu$" "cuda/lu/factor.cu")
  foreach(family matmul lu triangular cholesky qr eigh svd)
    list(APPEND cuda_sources cuda/blocked/${family}.cu)
  endforeach()
  target_sources(matstack_core PRIVATE ${cuda_sources}
    cuda/cyclic/cholesky.cu cuda/cyclic/least_squares.cu cuda/cyclic/qr.cu
    cuda/hermitian_functions.cu cuda/streamed/matmul.cu cuda/streamed/solves.cu
    cuda/copy.cu cuda/device_scope.cpp cuda/lu/inverse.cu cuda/lu/solve_long_rows.cu cuda/memory.cpp
    cuda/routing.cpp cuda/runtime.cpp cuda/lu/solve.cu cuda/status.cu cuda/tuning.cpp)
  # CMake 3.25 does not know nvcc 13's flag for C++20.
  target_compile_options(matstack_core PRIVATE
    $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20 --extended-lambda --expt-relaxed-constexpr>)
  target_link_libraries(matstack_core PUBLIC CUDA::cudart_static)
else()
  set_property(SOURCE frontend/device.cpp APPEND PROPERTY COMPILE_DEFINITIONS
    MATSTACK_WHY_NO_CUDA="${MATSTACK_WHY_NO_CUDA}")
endif()

include(vendor_route/sources.cmake)
include(fusion/sources.cmake)

if(MATSTACK_BUILD_LIBRARY)
  find_package(LAPACK REQUIRED)
  add_library(matstack STATIC cpu/linked_lapack.cpp $<TARGET_OBJECTS:matstack_core>
                              ${kernel_objects})
  matstack_add_objects(matstack_fuse ${cpp_fusion_sources})
  target_compile_definitions(matstack_fuse PRIVATE MATSTACK_WITH_CUDA=$<BOOL:${MATSTACK_WITH_CUDA}>)
  target_sources(matstack PRIVATE $<TARGET_OBJECTS:matstack_fuse>)
  add_library(matstack::matstack ALIAS matstack)
  target_include_directories(matstack
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_features(matstack PUBLIC cxx_std_20)
  target_link_libraries(matstack PRIVATE LAPACK::LAPACK Threads::Threads ${CMAKE_DL_LIBS})
  if(MATSTACK_WITH_CUDA)
    target_link_libraries(matstack PRIVATE CUDA::cudart_static)
  endif()
endif()

include(ops/ragged/sources.cmake)
include(cuda/shared/sources.cmake)
