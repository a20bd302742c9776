#include "engine/containers/safetensors.h"

#include "engine/core/json.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <bit>
#include <cstring>

namespace ql {
namespace {

static_assert(std::endian::native == std::endian::little, "containers and decoders read little-endian words in place");

constexpr uint64_t kLengthBytes = 8;
constexpr uint64_t kMaxHeaderBytes = 100'000'000; // the format's own limit
constexpr size_t kMaxRank = 16;
constexpr int64_t kMaxElements = int64_t{1} << 44;

std::string readText(const SystemFile& file, uint64_t offset, uint64_t size) {
    std::string text(size, '\0');
    file.read(offset, std::as_writable_bytes(std::span(text)));
    return text;
}

/// Says what a file is when it is something that people mistake for safetensors.
std::string explainForeignFile(std::string_view start) {
    if (start.empty())
        return "the file is empty; download it again";
    if (start.starts_with("version https://git-lfs"))
        return "is a Git LFS pointer, not the weights; run `git lfs pull` in its folder";
    if (start.starts_with("GGUF"))
        return "is a GGUF file; only safetensors can be read";
    if (start.starts_with("PK\x03\x04") || start.starts_with("\x80\x02"))
        return "is a PyTorch checkpoint or a zip archive; only safetensors can be read";
    if (lowerCase(start).starts_with("<!doctype") || start.starts_with("<html"))
        return "is a web page, not the weights; download the file itself";
    return "unknown format: it does not start with a safetensors header";
}

Shape parseShape(const Json& dims, const StoredTensor& tensor) {
    if (!dims.is_array() || dims.size() > kMaxRank)
        throw tensor.error(concat("its header entry has no shape of at most ", kMaxRank, " dimensions"));
    Shape shape;
    int64_t volume = 1;
    for (const Json& dim : dims) {
        const int64_t size = integerOf(dim).value_or(-1);
        if (size < 0 || size > kMaxElements / volume)
            throw tensor.error("its shape is negative, fractional or past the limit of 2^44 elements");
        volume *= std::max<int64_t>(size, 1);
        shape.push_back(size);
    }
    return shape;
}

void parseEntry(const Json& entry, uint64_t dataStart, StoredTensor& tensor) {
    tensor.shape = parseShape(member(entry, "shape"), tensor);
    const Json& offsets = member(entry, "data_offsets");
    const bool isPair = offsets.is_array() && offsets.size() == 2;
    const int64_t begin = isPair ? integerOf(offsets[0]).value_or(-1) : -1;
    const int64_t end = isPair ? integerOf(offsets[1]).value_or(-1) : -1;
    if (begin < 0 || end < begin)
        throw tensor.error("its header entry has no valid data_offsets");
    const std::optional<std::string> typeName = textOf(member(entry, "dtype"));
    if (!typeName)
        throw tensor.error("its header entry has no dtype");
    const DTypeInfo* type = findDType(*typeName);
    if (type == nullptr)
        throw tensor.error(concat("dtype ", *typeName, " is not supported"), Error::Kind::Unsupported);
    tensor.dtype = type->type;
    const int64_t needed = elementCount(tensor.shape) * type->bytes;
    if (needed != end - begin) {
        throw tensor.error(concat(type->name, " ", shapeText(tensor.shape), " takes ", needed,
                                  " bytes, but the header gives it ", end - begin));
    }
    tensor.byteOffset = dataStart + static_cast<uint64_t>(begin);
    tensor.byteSize = static_cast<uint64_t>(needed);
    if (tensor.byteOffset + tensor.byteSize > tensor.file->stamp.size) {
        throw tensor.error(concat("the file is cut short: it has ", tensor.file->stamp.size,
                                  " bytes, and this tensor ends at ", tensor.byteOffset + tensor.byteSize,
                                  "; download it again"));
    }
}

/// Nothing tells which of two overlapping entries is right, so both are refused.
void refuseOverlaps(std::vector<StoredTensor>& tensors) {
    std::ranges::stable_sort(tensors, {}, &StoredTensor::byteOffset);
    StoredTensor* furthest = nullptr;
    const auto endOf = [](const StoredTensor& tensor) { return tensor.byteOffset + tensor.byteSize; };
    for (StoredTensor& tensor : tensors) {
        if (tensor.problem || tensor.byteSize == 0)
            continue;
        if (furthest != nullptr && tensor.byteOffset < endOf(*furthest)) {
            tensor.problem = tensor.error("its bytes overlap those of " + furthest->name);
            furthest->problem = furthest->error("its bytes overlap those of " + tensor.name);
        }
        if (furthest == nullptr || endOf(tensor) > endOf(*furthest))
            furthest = &tensor;
    }
}

} // namespace

Header readSafetensorsHeader(const std::filesystem::path& path, const std::string& name) {
    const SystemFile file(path, name);
    Header header{std::make_shared<SourceFile>(SourceFile{path, name, file.stamp()}), {}, {}};
    const uint64_t fileSize = header.file->stamp.size;
    const std::string start = readText(file, 0, std::min<uint64_t>(fileSize, 32));
    if (start.size() <= kLengthBytes || start[kLengthBytes] != '{')
        throw Error(name, explainForeignFile(start));
    uint64_t length = 0;
    std::memcpy(&length, start.data(), kLengthBytes);
    if (length > kMaxHeaderBytes)
        throw Error(name,
                    concat("its header claims ", length, " bytes, past the limit of ", humanBytes(kMaxHeaderBytes)));
    if (length > fileSize - kLengthBytes) {
        throw Error(name, concat("the file is cut short: it has ", fileSize, " bytes, and its header alone takes ",
                                 length + kLengthBytes, "; download it again"));
    }

    const Json entries = parseJson(readText(file, kLengthBytes, length), name + ": header");
    header.tensors.reserve(entries.size());
    for (const auto& [key, entry] : entries.items()) {
        if (key == "__metadata__") {
            for (auto item = entry.begin(); entry.is_object() && item != entry.end(); ++item)
                header.metadata.emplace_back(item.key(), displayText(*item));
            continue;
        }
        StoredTensor& tensor = header.tensors.emplace_back();
        tensor.name = key;
        tensor.file = header.file;
        try {
            parseEntry(entry, kLengthBytes + length, tensor);
        } catch (const Error& error) {
            tensor.problem = error;
        }
    }
    refuseOverlaps(header.tensors);
    return header;
}

} // namespace ql
