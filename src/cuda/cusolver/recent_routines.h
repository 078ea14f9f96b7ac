// The routines that came with cuSOLVER 11.7.1, in CUDA 12.6.2. They are declared here because the
// library that is loaded may be newer or older than the headers: only has_routine() can tell.
#pragma once

#include <cusolverDn.h>

#include <cstddef>
#include <cstdint>

extern "C" {

cusolverStatus_t cusolverDnXsyevBatched_bufferSize(
    cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t, cublasFillMode_t, std::int64_t n,
    cudaDataType, const void* a, std::int64_t lda, cudaDataType, const void* values, cudaDataType,
    std::size_t* device_bytes, std::size_t* host_bytes, std::int64_t count);

cusolverStatus_t cusolverDnXsyevBatched(cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t,
                                        cublasFillMode_t, std::int64_t n, cudaDataType, void* a,
                                        std::int64_t lda, cudaDataType, void* values, cudaDataType,
                                        void* device, std::size_t device_bytes, void* host,
                                        std::size_t host_bytes, int* info, std::int64_t count);

cusolverStatus_t cusolverDnXgeev_bufferSize(cusolverDnHandle_t, cusolverDnParams_t,
                                            cusolverEigMode_t, cusolverEigMode_t, std::int64_t n,
                                            cudaDataType, const void* a, std::int64_t lda,
                                            cudaDataType, const void* values, cudaDataType,
                                            const void* left, std::int64_t ld_left, cudaDataType,
                                            const void* right, std::int64_t ld_right, cudaDataType,
                                            std::size_t* device_bytes, std::size_t* host_bytes);

cusolverStatus_t cusolverDnXgeev(cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t,
                                 cusolverEigMode_t, std::int64_t n, cudaDataType, void* a,
                                 std::int64_t lda, cudaDataType, void* values, cudaDataType,
                                 void* left, std::int64_t ld_left, cudaDataType, void* right,
                                 std::int64_t ld_right, cudaDataType, void* device,
                                 std::size_t device_bytes, void* host, std::size_t host_bytes,
                                 int* info);
}
