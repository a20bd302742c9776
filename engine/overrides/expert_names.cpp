#include "engine/overrides/expert_names.h"

#include "engine/core/text.h"

#include <map>

namespace ql {

std::vector<std::string> modulesOfExpert(std::string layer) {
    static const std::map<std::string_view, std::vector<std::string_view>> renamed{
        {"gate_up_proj", {"gate_proj", "up_proj"}}, {"w1", {"gate_proj"}}, {"w2", {"down_proj"}}, {"w3", {"up_proj"}}};
    constexpr std::string_view kOldMlp = ".block_sparse_moe.";
    if (const size_t at = layer.find(kOldMlp); at != std::string::npos)
        layer.replace(at, kOldMlp.size(), ".mlp.");
    const auto found = renamed.find(lastWordOf(layer));
    if (found == renamed.end())
        return {layer};
    std::vector<std::string> modules;
    for (const std::string_view word : found->second)
        modules.push_back(concat(withoutSuffix(layer, found->first), word));
    return modules;
}

} // namespace ql
