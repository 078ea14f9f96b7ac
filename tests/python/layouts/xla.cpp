// Compiles only if python/src/xla_abi.h agrees with jaxlib's header.
#include <xla/ffi/api/c_api.h>

#include "same.h"
#include "xla_abi.h"

using namespace matstack::python::xla;

// Its name depends on the version.
using TheirExtension = decltype(XLA_FFI_Metadata_Extension::extension_base);

SAME_FIELD(Extension, size, TheirExtension, struct_size);
SAME_FIELD(Extension, kind, TheirExtension, type);
SAME_FIELD(Extension, next, TheirExtension, next);
SAME_FIELD(Header, size, XLA_FFI_Buffer, struct_size);
SAME_FIELD(Header, extension, XLA_FFI_Buffer, extension_start);
SAME_FIELD(Version, major_version, XLA_FFI_Api_Version, major_version);
SAME_FIELD(Version, minor_version, XLA_FFI_Api_Version, minor_version);
SAME_FIELD(Metadata, size, XLA_FFI_Metadata, struct_size);
SAME_FIELD(Metadata, version, XLA_FFI_Metadata, api_version);
SAME_FIELD(Metadata, traits, XLA_FFI_Metadata, traits);
SAME_FIELD(MetadataQuery, extension, XLA_FFI_Metadata_Extension, extension_base);
SAME_FIELD(MetadataQuery, answer, XLA_FFI_Metadata_Extension, metadata);
SAME_FIELD(Buffer, type, XLA_FFI_Buffer, dtype);
SAME_FIELD(Buffer, data, XLA_FFI_Buffer, data);
SAME_FIELD(Buffer, rank, XLA_FFI_Buffer, rank);
SAME_FIELD(Buffer, shape, XLA_FFI_Buffer, dims);
SAME_FIELD(Buffers, count, XLA_FFI_Args, size);
SAME_FIELD(Buffers, items, XLA_FFI_Args, args);
SAME_FIELD(Buffers, count, XLA_FFI_Rets, size);
SAME_FIELD(Buffers, items, XLA_FFI_Rets, rets);
SAME_FIELD(Text, data, XLA_FFI_ByteSpan, ptr);
SAME_FIELD(Text, size, XLA_FFI_ByteSpan, len);
SAME_FIELD(Scalar, type, XLA_FFI_Scalar, dtype);
SAME_FIELD(Scalar, value, XLA_FFI_Scalar, value);
SAME_FIELD(Attributes, count, XLA_FFI_Attrs, size);
SAME_FIELD(Attributes, names, XLA_FFI_Attrs, names);
SAME_FIELD(Attributes, values, XLA_FFI_Attrs, attrs);
SAME_FIELD(NewError, message, XLA_FFI_Error_Create_Args, message);
SAME_FIELD(NewError, code, XLA_FFI_Error_Create_Args, errc);
SAME_FIELD(OldError, error, XLA_FFI_Error_Destroy_Args, error);
SAME_FIELD(StreamQuery, execution, XLA_FFI_Stream_Get_Args, ctx);
SAME_FIELD(StreamQuery, stream, XLA_FFI_Stream_Get_Args, stream);
SAME_FIELD(DeviceQuery, execution, XLA_FFI_DeviceOrdinal_Get_Args, ctx);
SAME_FIELD(DeviceQuery, index, XLA_FFI_DeviceOrdinal_Get_Args, device_ordinal);
SAME_FIELD(Allocation, execution, XLA_FFI_DeviceMemory_Allocate_Args, ctx);
SAME_FIELD(Allocation, bytes, XLA_FFI_DeviceMemory_Allocate_Args, size);
SAME_FIELD(Allocation, alignment, XLA_FFI_DeviceMemory_Allocate_Args, alignment);
SAME_FIELD(Allocation, data, XLA_FFI_DeviceMemory_Allocate_Args, data);
SAME_FIELD(Release, execution, XLA_FFI_DeviceMemory_Free_Args, ctx);
SAME_FIELD(Release, bytes, XLA_FFI_DeviceMemory_Free_Args, size);
SAME_FIELD(Release, data, XLA_FFI_DeviceMemory_Free_Args, data);
SAME_FIELD(Api, create_error, XLA_FFI_Api, XLA_FFI_Error_Create);
SAME_FIELD(Api, destroy_error, XLA_FFI_Api, XLA_FFI_Error_Destroy);
SAME_FIELD(Api, get_stream, XLA_FFI_Api, XLA_FFI_Stream_Get);
SAME_FIELD(Api, allocate, XLA_FFI_Api, XLA_FFI_DeviceMemory_Allocate);
SAME_FIELD(Api, release, XLA_FFI_Api, XLA_FFI_DeviceMemory_Free);
SAME_FIELD(Api, get_device, XLA_FFI_Api, XLA_FFI_DeviceOrdinal_Get);
SAME_FIELD(CallFrame, api, XLA_FFI_CallFrame, api);
SAME_FIELD(CallFrame, execution, XLA_FFI_CallFrame, ctx);
SAME_FIELD(CallFrame, arguments, XLA_FFI_CallFrame, args);
SAME_FIELD(CallFrame, results, XLA_FFI_CallFrame, rets);
SAME_FIELD(CallFrame, attributes, XLA_FFI_CallFrame, attrs);

static_assert(NewError{}.header.size == XLA_FFI_Error_Create_Args_STRUCT_SIZE);
static_assert(OldError{}.header.size == XLA_FFI_Error_Destroy_Args_STRUCT_SIZE);
static_assert(StreamQuery{}.header.size == XLA_FFI_Stream_Get_Args_STRUCT_SIZE);
static_assert(DeviceQuery{}.header.size == XLA_FFI_DeviceOrdinal_Get_Args_STRUCT_SIZE);
static_assert(Allocation{}.header.size == XLA_FFI_DeviceMemory_Allocate_Args_STRUCT_SIZE);
static_assert(Release{}.header.size == XLA_FFI_DeviceMemory_Free_Args_STRUCT_SIZE);

#if XLA_FFI_API_MINOR >= 2
SAME_FIELD(Metadata, state_type, XLA_FFI_Metadata, state_type_id);
#endif

SAME_VALUE(kMajorVersion, XLA_FFI_API_MAJOR);
SAME_VALUE(Extension::kMetadata, XLA_FFI_Extension_Metadata);
SAME_VALUE(Type::int32, XLA_FFI_DataType_S32);
SAME_VALUE(Type::float32, XLA_FFI_DataType_F32);
SAME_VALUE(Type::float64, XLA_FFI_DataType_F64);
SAME_VALUE(Type::complex64, XLA_FFI_DataType_C64);
SAME_VALUE(Type::complex128, XLA_FFI_DataType_C128);
SAME_VALUE(ErrorCode::invalid_argument, XLA_FFI_Error_Code_INVALID_ARGUMENT);
SAME_VALUE(ErrorCode::resource_exhausted, XLA_FFI_Error_Code_RESOURCE_EXHAUSTED);
SAME_VALUE(ErrorCode::internal, XLA_FFI_Error_Code_INTERNAL);
