#include "engine/containers/manifest.h"

#include "engine/core/files.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

bool isArray(const Json& entry) {
    return entry.contains("offset") && entry.contains("dtype");
}

void parseEntry(const Json& entry, StoredTensor& tensor) {
    setShapeFromJson(tensor, member(entry, "shape"));
    const std::string typeName = displayText(member(entry, "dtype"));
    const DTypeInfo* type = findDType(upperCase(typeName));
    if (type == nullptr)
        throw tensor.error(concat("dtype ", typeName, " is not supported"), Error::Kind::Unsupported);
    tensor.dtype = type->type;
    const int64_t offset = integerOf(member(entry, "offset")).value_or(-1);
    if (offset < 0)
        throw tensor.error("its entry in the manifest has no valid offset");
    setBytes(tensor, static_cast<uint64_t>(offset), static_cast<uint64_t>(elementCount(tensor.shape) * type->bytes));
}

} // namespace

std::shared_ptr<const Manifest> Manifest::find(const std::filesystem::path& folder) {
    const std::filesystem::path path = folder / kFileName;
    if (!std::filesystem::is_regular_file(path))
        return nullptr;
    auto root = std::make_shared<Json>(parseJson(readWholeFile(path, kMaxHeaderBytes), path.string()));
    return recognizes(*root) ? std::make_shared<Manifest>(Manifest{std::move(root)}) : nullptr;
}

bool Manifest::recognizes(const Json& root) {
    return root.is_object() && std::any_of(root.begin(), root.end(), isArray);
}

TensorsByFile Manifest::arraysByFile() const {
    TensorsByFile arrays;
    for (const auto& [name, entry] : entries->items()) {
        if (!entry.contains("quant"))
            arrays[textOf(member(entry, "shard")).value_or("weights.bin")].push_back(name);
    }
    return arrays;
}

Header Manifest::headerOf(const std::filesystem::path& path, const std::string& name,
                          const std::vector<std::string>& arrays) const {
    Header header{.container = Container::Manifest,
                  .file = std::make_shared<SourceFile>(SourceFile{path, name, SystemFile(path, name).stamp()})};
    for (const std::string& array : arrays) {
        StoredTensor& tensor = header.addTensor(array);
        try {
            parseEntry(member(*entries, array), tensor);
        } catch (const Error& error) {
            tensor.problem = error;
        }
    }
    refuseOverlaps(header.tensors);
    return header;
}

} // namespace ql
