#include "engine/containers/index.h"

#include "engine/containers/hub_cache.h"
#include "engine/core/error.h"
#include "engine/core/files.h"
#include "engine/core/json.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxIndexBytes = 500'000'000;
constexpr size_t kMaxIndexedTensors = 4'000'000;

bool staysInside(const fs::path& relative, const fs::path& folder, bool hasNoHeader) {
    const auto isInside = [&](const fs::path& real) { return std::ranges::mismatch(folder, real).in1 == folder.end(); };
    if (relative.has_root_path() || !isInside(fs::weakly_canonical((folder / relative).parent_path())))
        return false;
    const fs::path target = fs::weakly_canonical(folder / relative);
    return !hasNoHeader || isInside(target) || isCachedBlob(target);
}

} // namespace

TensorsByFile readIndex(const fs::path& path) {
    const Json index = parseJson(readWholeFile(path, kMaxIndexBytes), path.string(), {.items = kMaxIndexedTensors});
    const Json& weightMap = member(index, "weight_map");
    if (!weightMap.is_object() || weightMap.empty())
        throw Error(path.string(), "the index has no weight_map");
    TensorsByFile tensorsByFile;
    for (const auto& [tensor, file] : weightMap.items())
        tensorsByFile[textOf(file).value_or("")].push_back(tensor);
    return tensorsByFile;
}

TensorsByFile confined(const TensorsByFile& listed, const fs::path& index, bool hasNoHeader) {
    if (listed.size() > kMaxShards)
        throw Error(index.string(), concat("it lists more files than the limit of ", kMaxShards));
    TensorsByFile plain;
    for (const auto& [file, tensors] : listed) {
        // The normal form is also what is opened, because the system follows a link before the `..` that comes after
        // it.
        const fs::path relative = fs::path(file).lexically_normal();
        if (file.empty() || printable(file) != file || *relative.begin() == ".." ||
            !staysInside(relative, index.parent_path(), hasNoHeader))
            throw Error(index.string(), tensors.front(),
                        concat("'", file, "' is not a file inside the model's folder"));
        std::ranges::copy(tensors, std::back_inserter(plain[relative.string()]));
    }
    return plain;
}

} // namespace ql
