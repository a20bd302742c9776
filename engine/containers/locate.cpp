#include "engine/containers/locate.h"

#include "engine/containers/hub_cache.h"
#include "engine/core/error.h"
#include "engine/core/files.h"
#include "engine/core/json.h"
#include "engine/core/text.h"

#include <QRegularExpression>
#include <nlohmann/json.hpp>

#include <set>

namespace ql {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWeights = ".safetensors";
constexpr std::string_view kIndex = ".safetensors.index.json";
constexpr std::string_view kUsualStem = "model";
constexpr uint64_t kMaxIndexBytes = 500'000'000;

/// A file's model, as its name tells: `model-00001-of-00003.safetensors` is one of three files of `model`.
struct Series {
    std::string stem;
    std::vector<std::string> files;
};

Series seriesOf(const std::string& file) {
    static const QRegularExpression shard(R"(^(.*)-(\d{1,6})-of-(\d{1,6})(\.safetensors)$)",
                                          QRegularExpression::CaseInsensitiveOption);
    constexpr int kMaxShards = 10'000;
    const QRegularExpressionMatch match = shard.match(QString::fromStdString(file));
    const int count = match.captured(3).toInt();
    if (count == 0 || count > kMaxShards)
        return {fs::path(file).stem().string(), {file}};
    Series series{match.captured(1).toStdString(), {}};
    for (int number = 0; number <= count; ++number) { // a few publishers count from 0
        const QString digits = QString::number(number).rightJustified(match.capturedLength(2), u'0');
        series.files.push_back(concat(series.stem, "-", digits.toStdString(), "-of-", match.captured(3).toStdString(),
                                      match.captured(4).toStdString()));
    }
    return series;
}

std::set<std::string> namesIn(const fs::path& folder, std::string_view suffix) {
    std::set<std::string> names;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
        const std::string name = entry.path().filename().string();
        if (lowerCase(name).ends_with(suffix) && !name.starts_with("._")) // macOS leaves ._ files on foreign disks
            names.insert(name);
    }
    return names;
}

std::map<std::string, std::vector<std::string>> readIndex(const fs::path& path) {
    const Json index = parseJson(readWholeFile(path, kMaxIndexBytes), path.string());
    const Json& weightMap = member(index, "weight_map");
    if (!weightMap.is_object() || weightMap.empty())
        throw Error(path.string(), "the index has no weight_map");
    std::map<std::string, std::vector<std::string>> tensorsByFile;
    for (const auto& [tensor, file] : weightMap.items())
        tensorsByFile[textOf(file).value_or("")].push_back(tensor);
    for (const auto& [file, tensors] : tensorsByFile) {
        const fs::path relative = fs::path(file).lexically_normal();
        if (file.empty() || relative.has_root_path() || *relative.begin() == "..")
            throw Error(path.string(), tensors.front(), concat("'", file, "' is not a file inside the model's folder"));
    }
    return tensorsByFile;
}

[[noreturn]] void throwNoWeights(const fs::path& folder) {
    for (const std::string_view suffix : {".gguf", ".bin", ".pt", ".pth", ".ckpt"}) {
        if (const auto others = namesIn(folder, suffix); !others.empty())
            throw Error(folder.string(),
                        concat("holds ", *others.begin(), " but no safetensors; only those can be read"));
    }
    std::vector<std::string> below;
    for (const std::string& name : namesIn(folder, "")) {
        if (!namesIn(folder / name, kWeights).empty())
            below.push_back(name);
    }
    throw Error(folder.string(), concat("holds no weights (*.safetensors)",
                                        below.empty() ? "" : "; open one of its folders: " + join(below, ", ")));
}

std::string chooseStem(const fs::path& folder) {
    std::set<std::string> stems;
    for (const std::string& index : namesIn(folder, kIndex))
        stems.emplace(index.substr(0, index.size() - kIndex.size()));
    if (stems.empty()) {
        for (const std::string& file : namesIn(folder, kWeights))
            stems.insert(seriesOf(file).stem);
    }
    if (stems.empty())
        throwNoWeights(folder);
    if (stems.size() > 1 && !stems.contains(std::string(kUsualStem)))
        throw Error(folder.string(), concat("holds several models; open one of the files: ", join(stems, ", ")));
    return stems.size() == 1 ? *stems.begin() : std::string(kUsualStem);
}

void useSeries(Location& location, const std::string& file) {
    location.promisedTensors.clear();
    location.files = seriesOf(file).files;
    if (location.files.size() == 1)
        return;
    const bool countsFromZero = fs::exists(location.folder / location.files.front());
    if (!countsFromZero)
        location.files.erase(location.files.begin());
    else if (!fs::exists(location.folder / location.files.back()))
        location.files.pop_back();
}

void useIndex(Location& location, const std::string& stem) {
    const fs::path index = location.folder / concat(stem, kIndex);
    if (!fs::exists(index))
        return;
    location.index = index.filename().string();
    location.promisedTensors = readIndex(index);
    for (const auto& [file, tensors] : location.promisedTensors)
        location.files.push_back(file);
}

void findFilesOfStem(Location& location, const std::string& stem) {
    useIndex(location, stem);
    // Quantizers often copy the original's index beside weights of other names.
    if (std::ranges::any_of(location.files, [&](const auto& file) { return fs::exists(location.folder / file); }))
        return;
    const std::set<std::string> present = namesIn(location.folder, kWeights);
    const auto own = std::ranges::find(present, stem, [](const std::string& file) { return seriesOf(file).stem; });
    if (own != present.end())
        useSeries(location, *own);
    else if (present.size() == 1)
        useSeries(location, *present.begin());
}

void findFilesAround(Location& location, const std::string& file) {
    for (const std::string& stem : {seriesOf(file).stem, std::string(kUsualStem)}) {
        useIndex(location, stem);
        if (location.promisedTensors.contains(file))
            return;
        location.files.clear();
    }
    useSeries(location, file);
}

fs::path existingPath(const fs::path& path) {
    if (fs::exists(fs::symlink_status(path)))
        return path;
    if (const auto repo = findCachedRepo(path.string()))
        return *repo;
    throw Error(path.string(), "no such file or folder, and no such repo in the Hugging Face cache");
}

Location locate(const fs::path& given) {
    fs::path path = existingPath(given);
    const bool isFolder = fs::is_directory(path);
    if (isFolder)
        path = currentSnapshot(path).value_or(path);
    // The file itself stays unresolved: in the Hugging Face cache it is a link to a nameless blob.
    const fs::path folder = fs::canonical(isFolder ? path : fs::absolute(path).parent_path());
    const std::string file = isFolder ? "" : path.filename().string();
    Location location{.folder = folder, .path = isFolder ? folder : folder / file};

    std::string stem;
    if (file.ends_with(kIndex)) {
        stem = withoutSuffix(file, kIndex);
        findFilesOfStem(location, stem);
    } else if (isFolder || file.ends_with("config.json")) {
        findFilesOfStem(location, chooseStem(folder));
    } else {
        stem = seriesOf(file).stem;
        findFilesAround(location, file);
    }
    const std::optional<std::string> repoId = repoIdOfSnapshot(folder);
    const bool namedByFile = !stem.empty() && stem != kUsualStem;
    location.label = namedByFile ? stem : (repoId ? fs::path(*repoId) : folder).filename().string();
    return location;
}

} // namespace

Location locateModel(const fs::path& path) {
    try {
        return locate(path);
    } catch (const fs::filesystem_error& error) {
        throw Error(path.string(), error.code().message());
    }
}

} // namespace ql
