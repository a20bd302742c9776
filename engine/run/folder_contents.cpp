#include "engine/run/folder_contents.h"

#include "engine/analysis/comparison.h"
#include "engine/containers/importance_file.h"
#include "engine/core/text.h"

#include <map>
#include <set>

namespace ql {
namespace {

namespace fs = std::filesystem;

/// The number of blocks in a model's main stack, and the weights of their matrices. Neither depends on names, on fused
/// or transposed layers, or on whether the head is tied.
using Build = std::pair<size_t, int64_t>;

Build buildOf(const Model& model) {
    std::map<std::string, std::pair<std::set<int>, int64_t>> stacks;
    for (const Weight& weight : model.weights()) {
        if (const NameParts place = splitName(weight.name); place.block && weight.shape && weight.shape->size() > 1) {
            auto& [blocks, weights] = stacks[place.stack];
            blocks.insert(*place.block);
            weights += elementCount(*weight.shape);
        }
    }
    const auto largest = std::ranges::max_element(stacks, {}, [](const auto& stack) { return stack.second.second; });
    return largest == stacks.end() ? Build() : Build(largest->second.first.size(), largest->second.second);
}

std::string titleOf(const Model& model, const ModelInfo& info) {
    const std::string& architecture = model.checkpoint().config.modelType;
    return concat(architecture.empty() ? "Unknown architecture" : architecture,
                  info.weights > 0 ? concat(", ", humanCount(static_cast<uint64_t>(info.weights)), " parameters") : "");
}

std::vector<fs::path> importanceMatricesIn(const fs::path& folder) {
    std::vector<fs::path> found;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
        if (entry.is_regular_file(ignored) && ImportanceFile::recognizes(entry.path()))
            found.push_back(entry.path());
    }
    std::ranges::sort(found);
    return found;
}

} // namespace

FolderContents contentsOf(const SeveralModels& several, const std::stop_token& stop) {
    FolderContents contents{.folder = several.folder(), .importanceMatrices = importanceMatricesIn(several.folder())};
    std::vector<fs::path> paths = several.paths();
    std::error_code ignored;
    // Of a file and a link to it, the file is the one to list.
    std::ranges::stable_partition(paths, [&](const fs::path& path) { return !fs::is_symlink(path, ignored); });

    std::set<fs::path> listed;
    std::map<Build, size_t> familyOfBuild;
    for (const fs::path& path : paths) {
        throwIfCancelled(stop);
        if (const fs::path target = fs::canonical(path, ignored); !target.empty() && !listed.insert(target).second)
            continue;
        try {
            const Model model(path);
            ModelInfo info = describeModel(model);
            info.overrides = std::make_shared<Overrides>(); // they can be large, and a list has no use for them
            const auto [family, isNew] = familyOfBuild.try_emplace(buildOf(model), contents.families.size());
            if (isNew)
                contents.families.push_back({.title = titleOf(model, info)});
            contents.families[family->second].models.push_back({path, std::move(info)});
        } catch (const Error& error) {
            contents.problems.emplace_back(error.what());
        }
    }
    for (FolderContents::Family& family : contents.families) {
        // The widest original is the one to measure against.
        std::ranges::stable_sort(family.models, std::greater(), [](const FolderContents::Item& item) {
            return std::pair(!item.info.quantized, item.info.size());
        });
    }
    std::ranges::stable_sort(contents.families, std::greater(),
                             [](const auto& family) { return family.models.size(); });
    return contents;
}

} // namespace ql
