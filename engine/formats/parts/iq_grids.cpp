#include "engine/formats/parts/iq_grids.h"

#include "engine/core/files.h"
#include "engine/core/json.h"

#include <nlohmann/json.hpp>

namespace ql {

const std::vector<int8_t>& iqGrid(std::string_view type) {
    static const auto grids = [] {
        std::map<std::string, std::vector<int8_t>, std::less<>> all;
        const Json root = parseJson(readResource("gguf/iq_grids.json"), "iq_grids.json");
        for (const auto& [name, grid] : root.items()) {
            for (const std::string& line : textsOf(member(grid, "digits"))) {
                for (const char digit : line)
                    all[name].push_back(grid.at("levels").at(static_cast<size_t>(digit - '0')));
            }
        }
        return all;
    }();
    return grids.find(type)->second;
}

} // namespace ql
