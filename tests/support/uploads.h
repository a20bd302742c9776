#pragma once

#include "tests/support/edited.h"
#include "tests/support/toy.h"

// Copies of the tiny models that transformers and llama.cpp's converter wrote, to plant faults in.
namespace ql::test {

inline fs::path folderOf(const std::string& name) {
    return fixture("forward") / name / "rounded";
}
inline fs::path ggufOf(const std::string& name) {
    return fixture("forward") / name / "rounded.gguf";
}

/// A copy of a case's folder, with a JSON merge patch applied to its config: null removes a key.
inline fs::path patchedFolder(const std::string& name, const fs::path& copy, std::string_view patch = "{}") {
    fs::remove_all(copy);
    fs::copy(folderOf(name), copy);
    nlohmann::json config = nlohmann::json::parse(readFile(copy / "config.json"));
    config.merge_patch(nlohmann::json::parse(patch));
    writeFile(copy / "config.json", config.dump());
    return copy;
}

/// Writes the model's tensors again under the names that `rename` gives each: none, one or several.
inline void renameTensors(const fs::path& folder,
                          const std::function<std::vector<std::string>(const std::string&)>& rename,
                          const std::string& file = "model.safetensors") {
    const Edited source(folder / "model.safetensors");
    ModelFile renamed;
    for (const auto& [name, entry] : source.header.items()) {
        for (const std::string& own : name == "__metadata__" ? std::vector<std::string>() : rename(name)) {
            const auto [first, last] = entry.at("data_offsets").get<std::pair<size_t, size_t>>();
            renamed.addBytes(own, entry.at("dtype"), entry.at("shape"), source.data.substr(first, last - first));
        }
    }
    renamed.save(folder, file);
}

inline void dropTensors(const fs::path& folder, std::string_view part) {
    renameTensors(folder, [&](const std::string& name) {
        return name.contains(part) ? std::vector<std::string>() : std::vector{name};
    });
}

/// A copy of a case's GGUF with another value of four bytes under `key`.
template <class Value>
fs::path patchedGguf(const std::string& name, const fs::path& copy, std::string_view key, Value value) {
    static_assert(sizeof value == 4);
    std::string bytes = readFile(ggufOf(name));
    const uint64_t length = key.size();
    const std::string stored = concat(std::string_view(reinterpret_cast<const char*>(&length), sizeof length), key);
    const size_t place = bytes.find(stored);
    if (place == std::string::npos)
        throw std::runtime_error(concat("no such key: ", key));
    std::memcpy(&bytes.at(place + stored.size() + sizeof(uint32_t)), &value, sizeof value);
    writeFile(copy, bytes);
    return copy;
}

/// A copy in which a key or a tensor has another name of the same length.
inline fs::path renamedInGguf(const std::string& name, const fs::path& copy, std::string_view from,
                              std::string_view to) {
    std::string bytes = readFile(ggufOf(name));
    writeFile(copy, bytes.replace(bytes.find(from), from.size(), to));
    return copy;
}

/// "severity code" of each error and warning.
inline QString faultsOf(const Report& report) {
    QStringList faults;
    for (const Finding& finding : report.findings) {
        if (finding.severity != Severity::Info)
            faults << qs(concat(severityName(finding.severity), " ", codeName(finding.code)));
    }
    return faults.join(", ");
}

} // namespace ql::test

/// The report has just these faults, and the first says `words`.
#define VERIFY_FAULTS(report, faults, words)                                                                           \
    do {                                                                                                               \
        const ql::Report& checked = (report);                                                                          \
        QCOMPARE(ql::test::faultsOf(checked), QString(faults));                                                        \
        QVERIFY_CONTAINS(checked.findings.front().message(), words);                                                   \
    } while (false)
