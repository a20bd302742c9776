#include "engine/report/importance_table.h"

#include "engine/core/text.h"

namespace ql {

TextTable importanceTable(const ImportanceFile& file) {
    TextTable table{{{"Tensor"},
                     {"Inputs", true},
                     {"Mean activation²", true},
                     {"Largest input's share", true},
                     {"Never active", true}},
                    {}};
    std::vector<std::string> names = file.tensorNames();
    std::ranges::sort(names, naturalLess);
    for (const std::string& name : names) {
        const std::vector<float> squares = file.readWhole(name);
        const double sum = std::ranges::fold_left(squares, 0.0, std::plus());
        table.rows.push_back({name, std::to_string(squares.size()),
                              squares.empty() ? "" : shortNumber(sum / static_cast<double>(squares.size())),
                              sum > 0 ? percent(std::ranges::max(squares) / sum) : "",
                              std::to_string(std::ranges::count(squares, 0.0F))});
    }
    return table;
}

} // namespace ql
