#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

// Files that list a model's other files. These throw Error.
namespace ql {

constexpr int kMaxShards = 10'000;

using TensorsByFile = std::map<std::string, std::vector<std::string>>;

/// The `weight_map` of a Hugging Face index.
TensorsByFile readIndex(const std::filesystem::path& path);

/// `listed` under plain relative names, none of which leads out of the folder of `index`, which is canonical.
/// A file may be a link to anywhere if it has to prove by its header that it holds weights. One that `hasNoHeader`
/// could be any of the user's, and so may only be a link within the folder or to a blob of the Hugging Face cache.
TensorsByFile confined(const TensorsByFile& listed, const std::filesystem::path& index, bool hasNoHeader);

} // namespace ql
