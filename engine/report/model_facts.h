#pragma once

#include "engine/report/report.h"

// What a model is, in words. It all comes from the metadata, so that saved reports and logs have it too.
namespace ql {

/// The mix that llama-quantize was asked for, such as "Q4_K_M". Empty for any other model.
std::string ggufFileTypeOf(const ModelInfo& model);
/// What its publisher would call its type: "Q4_K_M" or "gptq-int4-g128".
std::string typeNameOf(const ModelInfo& model);
/// How its weights were chosen, in a word or two: "imatrix", "auto-round" or "GPTQ". Empty if it does not say.
std::string methodOf(const ModelInfo& model);
/// Both in one: "Q4_K_M, imatrix".
std::string typeAndMethodOf(const ModelInfo& model);
/// The model that it says it was made from: a repo id, or else a GGUF's name. Empty if it names none.
std::string originalNamedBy(const ModelInfo& model);

/// "Q4_K_M", "105 MB" and "6.17 bits/weight", as far as they are known.
std::vector<std::string> briefFactsOf(const ModelInfo& model);
/// All that is known, each under a title: "Architecture", "Parameters" and so on.
std::vector<std::pair<std::string, std::string>> factsOf(const Report& report, CandidateId candidate);

/// The labels of the candidates, without the long start that most of them share: "Q4_K_M" for
/// "SmolLM2-135M-Instruct-Q4_K_M". Plots and tables of many files have no room for more.
struct ShortLabels {
    explicit ShortLabels(const Report& report);

    std::string prefix; ///< what was left out; empty if nothing was
    std::vector<std::string> labels;

    const std::string& operator[](CandidateId candidate) const { return labels.at(candidate); }
};

/// The rule of a config that gave a tensor its type. Empty for a file without rules, such as a GGUF, whose mix of types
/// is only shown as rules.
std::string_view overridingRuleOf(const ModelInfo& model, const Entry& entry);

} // namespace ql
