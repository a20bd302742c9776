#include "engine/tokenizer/side_files.h"

#include "engine/core/files.h"
#include "engine/tokenizer/setting.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

namespace fs = std::filesystem;

/// Other forms of a tokenizer, from which transformers can write a tokenizer.json.
constexpr auto kUnreadNames =
    std::to_array<std::string_view>({"tokenizer.model", "tekken.json", "vocab.json", "merges.txt", "vocab.txt",
                                     "spiece.model", "sentencepiece.bpe.model", "spm.model", "tiktoken.model"});

fs::path folderOf(const Checkpoint& checkpoint) {
    std::error_code ignored;
    return fs::is_directory(checkpoint.path, ignored) ? checkpoint.path : checkpoint.path.parent_path();
}

} // namespace

std::optional<fs::path> sideFileOf(const Checkpoint& checkpoint, std::string_view name) {
    std::error_code ignored;
    const fs::path file = folderOf(checkpoint) / name;
    const bool isThere = checkpoint.container != Container::Gguf && fs::is_regular_file(file, ignored);
    return isThere ? std::optional(file) : std::nullopt;
}

std::vector<fs::path> sideFilesIn(const Checkpoint& checkpoint, std::string_view folder) {
    std::vector<fs::path> files;
    if (checkpoint.container == Container::Gguf)
        return files;
    std::error_code failure;
    for (fs::directory_iterator entry(folderOf(checkpoint) / folder, failure);
         !failure && entry != fs::directory_iterator(); entry.increment(failure))
        files.push_back(entry->path());
    std::ranges::sort(files);
    return files;
}

std::optional<Problem> unreadTokenizerOf(const Checkpoint& checkpoint) {
    for (const std::string_view name : kUnreadNames) {
        if (sideFileOf(checkpoint, name))
            return Problem{.kind = Problem::Kind::Unsupported,
                           .file = std::string(name),
                           .cause = "is a form of tokenizer that is not read; tokenizer.json is needed, which "
                                    "transformers writes with AutoTokenizer's save_pretrained()"};
    }
    return std::nullopt;
}

std::string readSideText(const fs::path& file) {
    try {
        return readWholeFile(file, kMaxHeaderBytes);
    } catch (const Error& error) {
        throw Error(file.filename().string(), {}, error.problem().cause, Error::Kind::ReadFailed);
    }
}

Json readSideObject(const fs::path& file) {
    const std::string name = file.filename().string();
    std::string text = readSideText(file);
    try {
        Json root = parseJson(std::move(text), name);
        if (!root.is_object())
            throw Error(name, "is not a JSON object");
        return root;
    } catch (const Error& error) {
        throw LoaderRefusal(error);
    }
}

} // namespace ql
