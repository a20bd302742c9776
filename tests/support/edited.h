#pragma once

#include "tests/support/helpers.h"

#include <nlohmann/json.hpp>

namespace ql::test {

/// A safetensors file whose header and bytes can be edited.
struct Edited {
    nlohmann::json header;
    std::string data;

    explicit Edited(const fs::path& path) : data(readFile(path)) {
        uint64_t length = 0;
        std::memcpy(&length, data.data(), sizeof length);
        header = nlohmann::json::parse(data.substr(8, length));
        data.erase(0, 8 + length);
    }

    /// Writes `bytes` over the start of a tensor.
    void overwrite(const std::string& tensor, std::string_view bytes) {
        data.replace(header.at(tensor).at("data_offsets").at(0).get<size_t>(), bytes.size(), bytes);
    }
    void save(const fs::path& path) const { writeFile(path, safetensorsStart(header.dump()) + data); }
};

/// A row of test data for each fixture case that is one safetensors file.
inline void addSafetensorsCases() {
    QTest::addColumn<QString>("name");
    for (const auto& entry : fs::directory_iterator(fixture(""))) {
        if (fs::exists(entry.path() / "model/model.safetensors"))
            QTest::newRow(entry.path().filename().c_str()) << asQString(entry.path().filename());
    }
}

/// The folder of each tiny model that can be run.
inline std::vector<fs::path> forwardCases() {
    std::vector<fs::path> folders;
    for (const auto& entry : fs::directory_iterator(fixture("forward"))) {
        if (entry.is_directory())
            folders.push_back(entry.path());
    }
    return folders;
}

/// A row of test data for each of those.
inline void addForwardCases() {
    QTest::addColumn<QString>("name");
    for (const fs::path& folder : forwardCases())
        QTest::newRow(folder.filename().c_str()) << asQString(folder.filename());
}

} // namespace ql::test
