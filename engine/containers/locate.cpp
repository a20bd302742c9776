#include "engine/containers/locate.h"

#include "engine/containers/hub_cache.h"
#include "engine/containers/importance_file.h"
#include "engine/containers/model_config.h"
#include "engine/core/text.h"

#include <QRegularExpression>

#include <ranges>
#include <set>

namespace ql {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kIndex = ".index.json";

/// A file's model, as its name tells: `model-00001-of-00003.safetensors` is one of three files of `model.safetensors`.
struct Series {
    std::string name;
    std::vector<std::string> files;
};

bool isUsualName(const std::string& name) {
    return name == "model.safetensors" || name == "pytorch_model.bin";
}

Series seriesOf(const std::string& file) {
    static const QRegularExpression shard(R"(^(.*)-(\d{1,6})-of-(\d{1,6})(\.\w+)$)");

    const QRegularExpressionMatch match = shard.match(QString::fromStdString(file));
    const int count = match.captured(3).toInt();
    if (count == 0 || count > kMaxShards)
        return {file, {file}};
    Series series{(match.captured(1) + match.captured(4)).toStdString(), {}};
    for (int number = 0; number <= count; ++number) { // a few publishers count from 0
        const QString digits = QString::number(number).rightJustified(match.capturedLength(2), u'0');
        series.files.push_back(concat(match.captured(1).toStdString(), "-", digits.toStdString(), "-of-",
                                      match.captured(3).toStdString(), match.captured(4).toStdString()));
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

void promise(Location& location, std::string index, const TensorsByFile& listed) {
    location.promisedTensors = confined(listed, location.folder / index, location.manifest != nullptr);
    location.index = std::move(index);
    for (const auto& [file, tensors] : location.promisedTensors)
        location.files.push_back(file);
}

/// True if `file` is a manifest or one of its files, or is empty and the folder holds no other model.
bool useManifest(Location& location, const std::string& file) {
    const bool mayMeanIt =
        file.empty() ? namesIn(location.folder, ".safetensors").empty() && namesIn(location.folder, ".gguf").empty()
                     : file == Manifest::kFileName || file.ends_with(".bin");
    std::shared_ptr<const Manifest> manifest = mayMeanIt ? Manifest::find(location.folder) : nullptr;
    if (!manifest)
        return false;
    const TensorsByFile arrays = manifest->arraysByFile();
    if (file.ends_with(".bin") && !arrays.contains(file))
        return false;
    location.manifest = std::move(manifest);
    promise(location, std::string(Manifest::kFileName), arrays);
    location.path = location.folder / Manifest::kFileName;
    return true;
}

/// One index or file for each model in the folder. Safetensors come first, then GGUF, then PyTorch.
std::vector<std::string> modelsIn(const fs::path& folder) {
    for (const std::string_view suffix : kWeightSuffixes) {
        const std::set<std::string> present = namesIn(folder, suffix);
        // transformers loads the single file if there is one, whatever index and shards lie beside it.
        if (const auto usual = std::ranges::find_if(present, isUsualName); usual != present.end())
            return {*usual};
        std::map<std::string, std::string> models;
        for (const std::string& index : namesIn(folder, concat(suffix, kIndex)))
            models.emplace(withoutSuffix(index, kIndex), index);
        for (const std::string& file : models.empty() ? present : std::set<std::string>()) {
            if (!isAccessory(folder / file))
                models.emplace(seriesOf(file).name, file);
        }
        std::vector<std::string> files;
        for (const auto& [name, file] : models) {
            if (isUsualName(name))
                return {file};
            files.push_back(file);
        }
        if (!files.empty())
            return files;
    }
    return {};
}

std::string chooseFile(const fs::path& folder) {
    std::vector<std::string> models = modelsIn(folder);
    // GGUF repos keep each quantization that is split in a folder of its own.
    if (models.empty() || models.front().ends_with(".gguf")) {
        for (const std::string& name : namesIn(folder, "")) {
            for (const std::string& file : name.starts_with('.') ? std::vector<std::string>() : modelsIn(folder / name))
                models.push_back(concat(name, "/", file));
        }
    }
    if (models.empty())
        throw Error(folder.string(), "holds no weights: no safetensors, GGUF or PyTorch file");
    if (models.size() > 1 || contains(models.front(), "/"))
        throw SeveralModels(folder, models);
    return models.front();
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

void useIndex(Location& location, const std::string& name) {
    const fs::path index = location.folder / concat(name, kIndex);
    if (fs::exists(index))
        promise(location, index.filename().string(), readIndex(index));
}

void findFilesOfIndex(Location& location, const std::string& name) {
    useIndex(location, name);
    // Quantizers often copy the original's index beside weights of other names.
    if (std::ranges::any_of(location.files, [&](const auto& file) { return fs::exists(location.folder / file); }))
        return;
    const std::set<std::string> present = namesIn(location.folder, fs::path(name).extension().string());
    const auto own = std::ranges::find(present, name, [](const std::string& file) { return seriesOf(file).name; });
    if (own != present.end())
        useSeries(location, *own);
    else if (present.size() == 1)
        useSeries(location, *present.begin());
}

void findFilesAround(Location& location, const std::string& file) {
    for (const std::string& name : {seriesOf(file).name, "model" + fs::path(file).extension().string()}) {
        useIndex(location, name);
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

/// Only for a model under the name by which transformers looks for it, which is `name`.
Leftovers leftoversBeside(const Location& location, const std::string& name) {
    Leftovers leftovers{.hasAdapter = fs::exists(location.folder / kAdapterConfigName)};
    for (const std::string& file : namesIn(location.folder, fs::path(name).extension().string())) {
        if (seriesOf(file).name == name && !std::ranges::contains(location.files, file))
            leftovers.weights.push_back(file);
    }
    if (!location.promisedTensors.empty())
        return leftovers;
    const std::string index = concat(name, kIndex);
    if (fs::exists(location.folder / index)) {
        leftovers.index = index;
        std::ranges::copy(readIndex(location.folder / index) | std::views::keys,
                          std::back_inserter(leftovers.filesOfIndex));
    } else {
        leftovers.lacksIndex = location.files.size() > 1;
    }
    return leftovers;
}

/// A GGUF file describes itself, and an adapter has a config of its own.
bool readsConfig(const std::string& weights, const std::string& config) {
    return !lowerCase(weights).ends_with(".gguf") &&
           weights.starts_with("adapter_model") == (config == kAdapterConfigName);
}

Location locate(const fs::path& given) {
    fs::path path = existingPath(given);
    const bool isFolder = fs::is_directory(path);
    if (isFolder)
        path = currentSnapshot(path).value_or(path);
    // The file itself stays unresolved: in the Hugging Face cache it is a link to a nameless blob.
    const fs::path folder = fs::canonical(isFolder ? path : fs::absolute(path).parent_path());
    const bool meansFolder = isFolder || isConfigName(path.filename().string());
    const std::optional<std::string> repoId = repoIdOfSnapshot(folder);
    Location location{.folder = folder, .label = (repoId ? fs::path(*repoId) : folder).filename().string()};
    if (useManifest(location, meansFolder ? "" : path.filename().string()))
        return location;
    const std::string file = meansFolder ? chooseFile(folder) : path.filename().string();
    if (meansFolder && !isFolder && !readsConfig(file, path.filename().string()))
        throw Error(given.string(), "does not describe the model beside it");
    location.path = meansFolder ? folder : folder / file;
    const fs::path name = file.ends_with(kIndex) ? std::string(withoutSuffix(file, kIndex)) : seriesOf(file).name;
    if (file.ends_with(kIndex) && meansFolder)
        findFilesOfIndex(location, name);
    else if (file.ends_with(kIndex)) // one that is named stands for its own shards, and no others
        useIndex(location, name);
    else
        findFilesAround(location, file);
    if (isUsualName(name))
        location.leftovers = leftoversBeside(location, name);
    if (name.stem() != "model" && name.stem() != "adapter_model" && !isUsualName(name) &&
        (!meansFolder || name.extension() == ".gguf"))
        location.label = name.stem().string();
    return location;
}

} // namespace

SeveralModels::SeveralModels(const fs::path& folder, const std::vector<std::string>& names)
    : Error(folder.string(),
            concat(names.size() > 1 ? "holds several models; open one of them: " : "holds no weights itself; open ",
                   join(names, ", "))),
      m_folder(folder) {
    for (const std::string& name : names)
        m_paths.push_back(folder / name);
}

bool isAccessory(const fs::path& path) {
    static const QRegularExpression names(R"(mmproj|^(training_args|optimizer|scheduler|scaler|rng_state(_\d+)?)\.)",
                                          QRegularExpression::CaseInsensitiveOption);
    return names.match(QString::fromStdString(path.filename().string())).hasMatch() || ImportanceFile::recognizes(path);
}

bool isFileOfAModel(const std::string& name) {
    static const QRegularExpression companions(
        R"(^((generation_|adapter_|\w*processor_|\w*quant\w*_)?config\.json|tokenizer.*|vocab\.\w+|merges\.txt|)"
        R"((special_tokens_map|added_tokens|manifest)\.json|chat_template\..*|.*\.(index\.json|model|tiktoken))$)");
    return std::ranges::contains(kWeightSuffixes, lowerCase(fs::path(name).extension().string())) ||
           companions.match(QString::fromStdString(name)).hasMatch();
}

Location locateModel(const fs::path& path) {
    try {
        return locate(path);
    } catch (const fs::filesystem_error& error) {
        throw Error(path.string(), error.code().message());
    }
}

} // namespace ql
