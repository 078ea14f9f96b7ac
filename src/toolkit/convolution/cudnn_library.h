// The part of cuDNN 9's interface that convolutions use. Its enumerations are ints.
#pragma once

#include <cstddef>

#include "toolkit/cuda/late_library.h"

namespace matstack::detail::toolkit {

struct Cudnn {
  using Handle = void*;
  using Descriptor = void*;
  using Data = const void*;

  static constexpr int kNchw = 0;
  static constexpr int kFloat = 0;
  static constexpr int kDouble = 1;
  static constexpr int kCrossCorrelation = 1;
  /// The math type that rules out tensor cores, and so TF32.
  static constexpr int kFmaMath = 3;

  /// An algorithm that cuDNN's heuristics offer.
  struct Candidate {
    int algorithm;
    int status;
    float milliseconds;
    std::size_t workspace_bytes;
    int determinism;
    int math_type;
    int reserved[3];
  };

  /// Each takes two given arrays, the convolution, and then the array that is wanted.
  struct Pass {
    Routine<Handle, Descriptor, Descriptor, Descriptor, Descriptor, int, int*, Candidate*> rank;
    Routine<Handle, Descriptor, Descriptor, Descriptor, Descriptor, int, std::size_t*> workspace;
    Routine<Handle, Data, Descriptor, Data, Descriptor, Data, Descriptor, int, void*, std::size_t,
            Data, Descriptor, void*>
        run;
  };

  /// Loads the library at first use.
  static const Cudnn& get() {
    static const Cudnn* const routines = new Cudnn;
    return *routines;
  }

  LateLibrary library{"cudnn", 9, "convolutions"};
  Routine<Handle*> create = library.find("cudnnCreate");
  Routine<Handle, void*> set_stream = library.find("cudnnSetStream");

  Routine<Descriptor*> create_tensor = library.find("cudnnCreateTensorDescriptor");
  Routine<Descriptor*> create_filter = library.find("cudnnCreateFilterDescriptor");
  Routine<Descriptor*> create_convolution = library.find("cudnnCreateConvolutionDescriptor");
  /// A tensor takes its format and then its type, and a filter the reverse. Four extents follow.
  Routine<Descriptor, int, int, int, int, int, int> set_tensor =
      library.find("cudnnSetTensor4dDescriptor");
  Routine<Descriptor, int, int, int, int, int, int> set_filter =
      library.find("cudnnSetFilter4dDescriptor");
  /// Two paddings, two strides, two dilations, the mode and the type of the sums.
  Routine<Descriptor, int, int, int, int, int, int, int, int> set_convolution =
      library.find("cudnnSetConvolution2dDescriptor");
  Routine<Descriptor, int> set_math_type = library.find("cudnnSetConvolutionMathType");

  /// From the input and the filter.
  Pass forward{library.find("cudnnGetConvolutionForwardAlgorithm_v7"),
               library.find("cudnnGetConvolutionForwardWorkspaceSize"),
               library.find("cudnnConvolutionForward")};
  /// From the filter and the output.
  Pass backward_data{library.find("cudnnGetConvolutionBackwardDataAlgorithm_v7"),
                     library.find("cudnnGetConvolutionBackwardDataWorkspaceSize"),
                     library.find("cudnnConvolutionBackwardData")};
  /// From the input and the output.
  Pass backward_filter{library.find("cudnnGetConvolutionBackwardFilterAlgorithm_v7"),
                       library.find("cudnnGetConvolutionBackwardFilterWorkspaceSize"),
                       library.find("cudnnConvolutionBackwardFilter")};
};

}  // namespace matstack::detail::toolkit
