// The stress in each tetrahedron of a finite-element mesh, with a thread for each.
#pragma once

#include <matstack/device.h>

/// `rest` and `deformed` each hold a 3×3 matrix for every element, whose columns are its edges from
/// one corner. The material is corotated, with the Lamé parameters `mu` and `lambda`. An element
/// with no volume at rest gets a status, and NaN.
extern "C" __global__ void element_stresses(const double* rest, const double* deformed, double mu,
                                            double lambda, int count, double* stresses,
                                            int* statuses) {
  namespace md = matstack::device;
  using Matrix = md::Matrix<double, 3>;
  const long long element = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (element >= count) return;

  const auto [rest_inverse, flat] = md::inv(Matrix::load(rest + 9 * element));
  const Matrix gradient = Matrix::load(deformed + 9 * element) * rest_inverse;
  const auto [rotation, stretch, failed] = md::polar<md::Nearest::rotation>(gradient);
  const Matrix strain = stretch - Matrix::identity();
  const Matrix stress = rotation * (2 * mu * strain + lambda * trace(strain) * Matrix::identity());
  stress.store(stresses + 9 * element);
  statuses[element] = flat != 0 ? flat : failed;
}
