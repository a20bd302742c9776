#include "engine/planner/plan_export.h"

#include "engine/core/pattern.h"
#include "engine/core/system.h"
#include "engine/core/text.h"
#include "engine/planner/stock_mixes.h"

#include <nlohmann/json.hpp>

#include <locale>

namespace ql {
namespace {

/// Linux passes no longer argument than 128 KiB.
constexpr size_t kLongestArgument = 130'000;

std::string shellWord(const std::string& text) {
    static const Pattern safe(R"((?!-)[A-Za-z0-9_./:+=@-]+)", Pattern::Anchor::Whole);
    return safe.matches(text) ? text
                              : concat(text.starts_with('-') ? "./'" : "'", join(split(text, '\''), R"('\'')"), "'");
}

bool isAsymmetric(const PlanType& type) {
    return type.rounding.grid == Rounding::Grid::ZeroPoint;
}

int64_t groupSizeOf(const PlanType& type) {
    return type.rounding.group == Rounding::kWholeRow ? -1 : type.rounding.group;
}

std::string quoted(const std::string& name) {
    return Json(name).dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string layerConfig(const PlanSpace& space, const Plan& plan) {
    std::vector<std::string> entries;
    for (size_t i = 0; i < space.layers.size(); ++i) {
        const PlanType& type = space.types()[plan.choices[i].type];
        if (space.layers[i].isOptional && !type.isQuantized())
            continue;
        std::string settings = concat(R"("bits": )", type.bits);
        if (type.isQuantized())
            settings += concat(R"(, "group_size": )", groupSizeOf(type));
        if (type.isQuantized() && space.quantizer == Quantizer::AutoRoundAsymmetric)
            settings += concat(R"(, "sym": )", isAsymmetric(type) ? "false" : "true");
        for (const std::string& target : space.layers[i].targets)
            entries.push_back(concat("\n  ", quoted(target), ": {", settings, "}"));
    }
    return concat("{", join(entries, ","), "\n}\n");
}

/// YAML, in the part of it that is also JSON.
std::string recipe(const PlanSpace& space, const Plan& plan) {
    std::map<TypeId, std::vector<std::string>> targetsOfType;
    for (size_t i = 0; i < space.layers.size(); ++i)
        targetsOfType[plan.choices[i].type].append_range(space.layers[i].targets);
    Json modifier{{"config_groups", Json::object()}, {"ignore", targetsOfType[space.unquantized()]}};
    targetsOfType.erase(space.unquantized());
    for (const auto& [id, targets] : targetsOfType) {
        const PlanType& type = space.types()[id];
        Json weights{{"num_bits", type.bits}, {"type", "int"}, {"symmetric", true}, {"strategy", "channel"}};
        if (type.rounding.group != Rounding::kWholeRow)
            weights.update({{"strategy", "group"}, {"group_size", type.rounding.group}});
        modifier["config_groups"][type.name] = {{"targets", targets}, {"weights", weights}};
    }
    Json whole;
    whole["quant_stage"]["quant_modifiers"]["QuantizationModifier"] = std::move(modifier);
    return whole.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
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

std::map<std::string, std::vector<float>> addedImportanceOf(const PlanSpace& space) {
    std::map<std::string, std::vector<float>> added;
    for (const PlanLayer& layer : space.layers) {
        if (!layer.addedImportance.empty())
            added[layer.targets.front()] = layer.addedImportance;
    }
    return added;
}

std::filesystem::path importanceFileBeside(std::filesystem::path file) {
    return file == "-" || isStandardOutput(file) ? "planned.imatrix.dat" : file.replace_extension(".imatrix.dat");
}

std::string llamaCppCommand(const PlanSpace& space, const Plan& plan, const std::string& model,
                            const std::filesystem::path& file) {
    std::string importance;
    if (space.importance) {
        const std::filesystem::path path =
            addedImportanceOf(space).empty() ? space.importance->source().path : importanceFileBeside(file);
        importance = concat("--imatrix ", shellWord(path.string()), " ");
    }
    const bool isGguf = space.model->isGguf();
    const std::string source =
        isGguf ? shellWord(space.model->checkpoint().files.front()->path.string()) : "model-f16.gguf";
    // The file names every tensor, so the recipe only sets the type that the result says it is.
    const std::string stamp = stockMixNear(space, estimatePlan(space, plan).bytes).value().name;
    return concat(isGguf ? "" : concat("convert_hf_to_gguf.py ", model, " --outtype f16 --outfile ", source, " && "),
                  "llama-quantize ", importance, "--tensor-type-file ", shellWord(file.string()), " ", source,
                  " planned.gguf ", stamp);
}

std::string autoRoundCommand(const PlanSpace& space, const Plan& plan, const std::string& model,
                             const std::string& file) {
    const PlanType& usual = autoRoundDefaultOf(space, plan);
    const bool isLong = layerConfig(space, plan).size() > kLongestArgument;
    return concat(isLong ? "python -c 'import sys; from auto_round.__main__ import run; sys.argv[-1] = "
                           "open(sys.argv[-1]).read(); run()'"
                         : "auto-round",
                  " --model ", model, " --bits ", usual.bits, " --group_size ", groupSizeOf(usual),
                  isAsymmetric(usual) ? " --asym" : "", " --format auto_round --output_dir planned --layer_config ",
                  isLong ? file : concat("\"$(cat ", file, ")\""));
}

std::string llmCompressorCommand(const std::string& model, const std::string& file) {
    return concat("python -c 'import sys; from llmcompressor import oneshot; "
                  R"(oneshot(model=sys.argv[1], recipe=sys.argv[2], output_dir="planned")' )",
                  model, " ", file);
}

} // namespace

std::string_view planFileName(Quantizer quantizer) {
    if (isAutoRound(quantizer))
        return "layer_config.json";
    return quantizer == Quantizer::LlamaCpp ? "tensor_types.txt" : "recipe.yaml";
}

std::string planFile(const PlanSpace& space, const Plan& plan) {
    if (isAutoRound(space.quantizer))
        return layerConfig(space, plan);
    return space.quantizer == Quantizer::LlamaCpp ? tensorTypes(space, plan) : recipe(space, plan);
}

std::vector<OutputFile> planFiles(const PlanSpacePtr& space, const Plan& plan, const std::filesystem::path& file) {
    std::vector<OutputFile> files;
    if (!addedImportanceOf(*space).empty())
        files.push_back(
            {importanceFileBeside(file), [space] { return space->importance->bytesWith(addedImportanceOf(*space)); }});
    files.push_back({file, [space, plan] { return planFile(*space, plan); }});
    return files;
}

std::string planCommand(const PlanSpace& space, const Plan& plan, const std::filesystem::path& file) {
    const Checkpoint& checkpoint = space.model->checkpoint();
    const std::string model = shellWord(checkpoint.files.front()->path.parent_path().string());
    const std::string own = shellWord(file.string());
    if (isAutoRound(space.quantizer))
        return autoRoundCommand(space, plan, model, own);
    return space.quantizer == Quantizer::LlamaCpp ? llamaCppCommand(space, plan, model, file)
                                                  : llmCompressorCommand(model, own);
}

const PlanType& autoRoundDefaultOf(const PlanSpace& space, const Plan& plan) {
    // If any layer is asymmetric the default must be, or the result is packed as if none were.
    TypeSet asymmetric = 0;
    for (const Plan::Choice& choice : plan.choices)
        asymmetric |= isAsymmetric(space.types()[choice.type]) ? only(choice.type) : 0;
    return space.types()[commonestType(space, plan, asymmetric != 0 ? asymmetric : ~TypeSet{0})];
}

} // namespace ql
