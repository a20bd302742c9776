#include "engine/forward/run_time_rounding.h"

#include "engine/core/text.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

bool roundsActivations(std::string_view key, const Json& value) {
    if (key == "act_bits") // auto-round
        return integerOf(value).value_or(16) < 16;
    if (key == "quant_algo") // ModelOpt, whose weight-only schemes say so in their names
        return value.is_string() && !contains(value.get<std::string>(), "A16") &&
               !contains(value.get<std::string>(), "_WO") && value != "MIXED_PRECISION";
    if (key == "load_in_8bit") // LLM.int8()
        return value == true;
    return (key == "input_activations" || key == "output_activations" || key == "activation_scheme") && !value.empty();
}

bool roundsKvCache(std::string_view key, const Json& value) {
    return (key == "kv_cache_scheme" || key == "kv_cache_quant_algo" || key == "static_kv_dtype") && !value.empty() &&
           value != "none";
}

/// Settings for single layers and groups of layers lie at any depth.
void search(const Json& object, RunTimeRounding& found) {
    for (const auto& [key, value] : object.items()) {
        found.ofActivations |= roundsActivations(key, value);
        found.ofKvCache |= roundsKvCache(key, value);
        if (value.is_object())
            search(value, found);
    }
}

} // namespace

RunTimeRounding runTimeRoundingOf(const Checkpoint& checkpoint) {
    RunTimeRounding found;
    if (checkpoint.config.quantization)
        search(*checkpoint.config.quantization, found);
    for (const StoredTensor& tensor : checkpoint.tensors) {
        const std::string_view last = lastWordOf(tensor.name);
        found.ofActivations |= last == "input_scale" || last == "input_global_scale";
        found.ofKvCache |= last == "k_scale" || last == "kv_scale";
    }
    return found;
}

} // namespace ql
