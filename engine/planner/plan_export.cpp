#include "engine/planner/plan_export.h"

#include "engine/core/pattern.h"
#include "engine/core/text.h"
#include "engine/overrides/families.h"
#include "engine/overrides/servers.h"
#include "engine/report/export/csv.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <locale>
#include <set>

namespace ql {
namespace {

/// Linux passes no longer argument than 128 KiB.
constexpr size_t kLongestArgument = 130'000;

std::string shellWord(const std::string& text) {
    static const Pattern safe(R"((?!-)[A-Za-z0-9_./:+=@-]+)", Pattern::Anchor::Whole);
    return safe.matches(text) ? text
                              : concat(text.starts_with('-') ? "./'" : "'", join(split(text, '\''), R"('\'')"), "'");
}

/// The quantized type that most layers have.
const PlanType& defaultOf(const PlanSpace& space, const Plan& plan) {
    std::vector<size_t> counts(space.types().size());
    for (const Plan::Choice& choice : plan.choices)
        ++counts[choice.type];
    return space.types()[static_cast<size_t>(std::max_element(counts.begin(), counts.end() - 1) - counts.begin())];
}

int64_t groupSizeOf(const PlanType& type) {
    return type.rounding.group == Rounding::kWholeRow ? -1 : type.rounding.group;
}

std::string layerConfig(const PlanSpace& space, const Plan& plan) {
    const PlanType& usual = defaultOf(space, plan);
    std::vector<std::string> entries;
    for (size_t i = 0; i < space.layers.size(); ++i) {
        const PlanType& type = space.types()[plan.choices[i].type];
        if (space.layers[i].isOptional ? !type.isQuantized() : &type == &usual)
            continue;
        for (const std::string& target : space.layers[i].targets)
            entries.push_back(concat("\n  ", Json(target).dump(-1, ' ', true, Json::error_handler_t::replace),
                                     R"(: {"bits": )", type.bits,
                                     type.isQuantized() ? concat(R"(, "group_size": )", groupSizeOf(type)) : "", "}"));
    }
    return concat("{", join(entries, ","), "\n}\n");
}

/// auto-round leaves the default's `bits` out of an entry, and vLLM reads such an entry of an unfused layer as 16 bits.
bool hasEntriesWithoutBits(const PlanSpace& space, const Plan& plan) {
    const PlanType& usual = defaultOf(space, plan);
    for (size_t i = 0; i < space.layers.size(); ++i) {
        const PlanType& type = space.types()[plan.choices[i].type];
        if (&type != &usual && type.bits == usual.bits && fusedGroupOf(space.layers[i].name).empty())
            return true;
    }
    return false;
}

/// llama-quantize splits the file at white space and an item at its first `=`, so a name may hold neither.
std::string tensorTypes(const PlanSpace& space, const Plan& plan) {
    std::string text;
    for (size_t i = 0; i < space.layers.size(); ++i) {
        for (const std::string& target : space.layers[i].targets) {
            text += '^';
            for (const char letter : target)
                text += letter == '.'                                                   ? "\\."
                        : std::isalnum(letter, std::locale::classic()) || letter == '_' ? std::string(1, letter)
                                                                                        : ".";
            text += concat("$=", lowerCase(space.types()[plan.choices[i].type].name), "\n");
        }
    }
    return text;
}

std::string llamaCppCommand(const PlanSpace& space, const std::string& model, const std::string& file) {
    const bool isGguf = space.model->isGguf();
    const std::string source =
        isGguf ? shellWord(space.model->checkpoint().files.front()->path.string()) : "model-f16.gguf";
    // The recipe only has to be a quantized one, because the file names every tensor.
    return concat(isGguf ? "" : concat("convert_hf_to_gguf.py ", model, " --outtype f16 --outfile ", source, " && "),
                  "llama-quantize ",
                  space.importance ? concat("--imatrix ", shellWord(space.importance->source().path.string()), " ")
                                   : "",
                  "--tensor-type-file ", file, " ", source, " planned.gguf Q8_0");
}

} // namespace

std::string_view planFileName(Quantizer quantizer) {
    return quantizer == Quantizer::LlamaCpp ? "tensor_types.txt" : "layer_config.json";
}

std::string planFile(const PlanSpace& space, const Plan& plan) {
    return space.quantizer == Quantizer::LlamaCpp ? tensorTypes(space, plan) : layerConfig(space, plan);
}

std::string planCommand(const PlanSpace& space, const Plan& plan, const std::filesystem::path& file) {
    const Checkpoint& checkpoint = space.model->checkpoint();
    const std::string model = shellWord(checkpoint.files.front()->path.parent_path().string());
    const std::string own = shellWord(file.string());
    if (space.quantizer == Quantizer::LlamaCpp)
        return llamaCppCommand(space, model, own);
    const PlanType& usual = defaultOf(space, plan);
    const bool isLong = layerConfig(space, plan).size() > kLongestArgument;
    return concat(isLong ? concat("python -c 'import sys; from auto_round.__main__ import run; sys.argv[-1] = "
                                  "open(sys.argv[-1]).read(); run()'")
                         : "auto-round",
                  " --model ", model, " --bits ", usual.bits, " --group_size ", groupSizeOf(usual),
                  space.quantizer == Quantizer::AutoRoundAsymmetric ? " --asym" : "",
                  " --format auto_round --output_dir planned --layer_config ",
                  isLong ? own : concat("\"$(cat ", own, ")\""));
}

std::string planCsv(const PlanSpace& space, const Plan& plan, const Measurements& measured) {
    CsvWriter csv;
    csv.row(std::array{"layer", "type", "pinned", "elements", "bytes", "relative_l2", "snr_db", "origin", "damage"});
    for (size_t i = 0; i < space.layers.size(); ++i) {
        const Estimate own = estimateLayer(space, i, plan.choices[i].type, measured);
        csv.text(space.layers[i].name).text(space.types()[plan.choices[i].type].name).flag(plan.choices[i].isPinned);
        csv.integer(space.layers[i].weights)
            .integer(own.bytes)
            .number(own.signal > 0 ? std::sqrt(own.squaredError / own.signal) : 0);
        csv.number(own.snrDb()).text(own.measuredLayers > 0 ? "measured" : "simulated").number(own.damage).endRow();
    }
    return csv.take();
}

TextTable planTable(const PlanSpace& space, const Plan& plan) {
    std::map<std::pair<std::string, std::string>, std::map<TypeId, std::set<int>>> kinds;
    for (size_t i = 0; i < space.layers.size(); ++i) {
        const NameParts place = splitName(space.layers[i].name);
        std::set<int>& blocks = kinds[{place.stack, place.kind}][plan.choices[i].type];
        if (place.block)
            blocks.insert(*place.block);
    }
    TextTable table{{{"Kind"}, {"Types, and their blocks"}}, {}};
    for (const auto& [kind, types] : kinds) {
        std::vector<std::string> parts;
        for (const auto& [type, blocks] : types)
            parts.push_back(concat(space.types()[type].name,
                                   types.size() > 1 ? " " + rangesText({blocks.begin(), blocks.end()}) : ""));
        table.rows.push_back({kind.second, join(parts, "; ")});
    }
    return table;
}

std::string describePlan(const PlanSpace& space, const Plan& plan, const Measurements& measured) {
    const Estimate total = estimatePlan(space, plan, measured);
    std::string text = concat(
        humanBytes(total.bytes), " (", total.bytes, " bytes), ", fixedNumber(bitsPerWeight(space, total.bytes), 2),
        " bits per weight. SNR ", fixedNumber(total.snrDb(), 2), " dB, ",
        total.measuredLayers == 0 ? "simulated"
                                  : concat("measured for ", total.measuredLayers, " of ",
                                           counted(space.layers.size(), "layer"), " and simulated for the rest"),
        ". Damage ", shortNumber(total.damage), space.importance ? ", by the importance matrix." : ".");
    if (const auto split = std::ranges::count(splitGroups(space, plan), true); split > 0)
        text += concat(" ", split, " layers are in fused groups of mixed types, which vLLM and SGLang refuse.");
    if (space.quantizer != Quantizer::LlamaCpp && hasEntriesWithoutBits(space, plan))
        text += " For vLLM, give every extra_config entry of the result its bits: auto-round omits the default's.";
    for (size_t i = 0; i < space.layers.size(); ++i) {
        if (space.layers[i].isOptional && plan.choices[i].type != space.unquantized())
            text += " vLLM cannot load a quantized head.";
    }
    return text;
}

} // namespace ql
