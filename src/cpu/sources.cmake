# The CPU back end. It sets `lane_sources`, which are compiled once for each instruction set.

target_sources(matstack_core PRIVATE
  cpu/copy.cpp cpu/instruction_set.cpp cpu/isolated_eigenvalues.cpp cpu/panel_product.cpp
  cpu/parallel.cpp cpu/processors.cpp cpu/product_tuning.cpp cpu/route.cpp
  cpu/thread_count.cpp cpu/thread_pool.cpp cpu/tuning.cpp)

matstack_family_sources(lane_sources cpu/lanes cpp driver.h MATSTACK_PLAN_TILE_KERNEL
                        banded cholesky lu matmul)
set(per_core_sources cholesky column_qr eig eigh few_sides from_svd householder in_place least_squares lu
  oblong_qr panel_matmul products qr rotations svd tall_qr tall_svd transfer triangular)
list(TRANSFORM per_core_sources REPLACE ".+" "cpu/per_core/\\0.cpp")
list(APPEND lane_sources cpu/lanes/fused.cpp cpu/lanes/pack_team.cpp ${per_core_sources})
