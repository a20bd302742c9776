#include "engine/containers/small_tensors.h"

#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <cstring>

namespace ql {
namespace {

std::string readBytes(const StoredTensor& tensor) {
    constexpr uint64_t kMaxBytes = 65536;
    if (tensor.byteSize > kMaxBytes || !tensor.strides.empty())
        throw tensor.error(concat("a description must be row-major and at most ", kMaxBytes, " bytes"));
    std::string bytes(tensor.byteSize, '\0');
    SystemFile(tensor.file->path, tensor.file->name)
        .read(tensor.byteOffset, std::as_writable_bytes(std::span(bytes)), tensor.name);
    return bytes;
}

} // namespace

Json readJson(const StoredTensor& tensor) {
    return parseJson(readBytes(tensor), concat(tensor.file->name, ": ", tensor.name));
}

std::vector<int64_t> readIntegers(const StoredTensor& tensor) {
    const DTypeInfo& type = describe(tensor.dtype);
    if (type.isFloat)
        throw tensor.error(concat("expected integers, found ", type.name));
    const std::string bytes = readBytes(tensor);
    const auto size = static_cast<size_t>(type.bytes);
    std::vector<int64_t> values(bytes.size() / size);
    for (size_t i = 0; i < values.size(); ++i)
        std::memcpy(&values[i], &bytes[i * size], size);
    return values;
}

} // namespace ql
