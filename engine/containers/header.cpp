#include "engine/containers/header.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"

#include <nlohmann/json.hpp>

#include <bit>

namespace ql {
namespace {

using namespace std::string_view_literals;

static_assert(std::endian::native == std::endian::little, "containers and decoders read little-endian words in place");

/// Says what a file is when it is something that people mistake for weights.
std::string explainForeignFile(std::string_view start) {
    if (start.empty())
        return "the file is empty; download it again";
    if (start.starts_with("version https://git-lfs"))
        return "is a Git LFS pointer, not the weights; run `git lfs pull` in its folder";
    if (start.starts_with("lmgg") || start.starts_with("fmgg") || start.starts_with("tjgg"))
        return "is an old GGML file, from before GGUF; convert the model again";
    if (lowerCase(start).starts_with("<!doctype") || start.starts_with("<html"))
        return "is a web page, not the weights; download the file itself";
    return concat("unknown format: it is not a file that Quantloupe knows. ", kWhatOpens);
}

} // namespace

StoredTensor& Header::addTensor(std::string name) {
    nameBytes += name.size();
    if (name.size() > kMaxNameBytes)
        throw Error(file->name, name.substr(0, 60) + "...",
                    concat("its name is longer than the limit of ", kMaxNameBytes, " bytes"));
    if (tensors.size() == kMaxTensorsInFile || nameBytes > kMaxHeaderBytes)
        throw Error(file->name, concat("it has more than the limit of ", kMaxTensorsInFile, " tensors, or ",
                                       humanBytes(kMaxHeaderBytes), " of names"));
    return tensors.emplace_back(StoredTensor{.name = std::move(name), .file = file});
}

Header readHeader(const std::filesystem::path& path, const std::string& name) {
    constexpr auto kTorchMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"sv;
    const SystemFile file(path, name);
    Header header{.file = std::make_shared<SourceFile>(SourceFile{path, name, file.stamp()})};
    std::string start(std::min<uint64_t>(header.file->stamp.size, 32), '\0');
    file.read(0, std::as_writable_bytes(std::span(start)));
    if (start.starts_with("GGUF"))
        readGguf(file, header);
    else if (start.starts_with("PK\x03\x04"))
        readTorchZip(file, header);
    else if (contains(start, kTorchMagic))
        readTorchLegacy(file, header);
    else if (start.size() > 8 && start[7] == '\0' && start[8] == '{')
        readSafetensors(file, header);
    else
        throw Error(name, explainForeignFile(start));
    return header;
}

void setShape(StoredTensor& tensor, Shape shape) {
    if (shape.size() > kMaxRank)
        throw tensor.error(concat("it has more dimensions than the limit of ", kMaxRank));
    if (!isWithinLimits(shape))
        throw tensor.error("its shape is negative, fractional or past the limit of 2^44 elements");
    tensor.shape = std::move(shape);
}

void setShapeFromJson(StoredTensor& tensor, const Json& dims) {
    if (!dims.is_array())
        throw tensor.error("its header entry has no shape");
    Shape shape;
    for (const Json& dim : dims)
        shape.push_back(integerOf(dim).value_or(-1));
    setShape(tensor, std::move(shape));
}

void setBytes(StoredTensor& tensor, uint64_t offset, uint64_t size) {
    const uint64_t fileSize = tensor.file->stamp.size;
    tensor.byteOffset = offset;
    tensor.byteSize = size;
    if (offset > fileSize || size > fileSize - offset) {
        throw tensor.error(concat("the file is cut short: it has ", fileSize, " bytes, and this tensor ends at ",
                                  offset + size, "; download it again"),
                           Error::Kind::CutShort);
    }
}

void refuseOverlaps(std::vector<StoredTensor>& tensors) {
    StoredTensor* furthest = nullptr;
    const auto endOf = [](const StoredTensor& tensor) { return tensor.byteOffset + tensor.byteSize; };
    for (const size_t index : sortedOrder(
             tensors.size(), [&](size_t a, size_t b) { return tensors[a].byteOffset < tensors[b].byteOffset; })) {
        StoredTensor& tensor = tensors[index];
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

} // namespace ql
