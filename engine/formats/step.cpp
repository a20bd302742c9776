#include "engine/formats/step.h"

#include "engine/core/text.h"

#include <algorithm>

namespace ql {
namespace {

/// In the order of Step::Kind. A subject follows them.
constexpr auto kWords = std::to_array<std::string_view>({"Hadamard undone",
                                                         "ConvRot undone",
                                                         "times pre_quant_scale",
                                                         "norm +1",
                                                         "exp of A_log",
                                                         "unstacked",
                                                         "regrouped",
                                                         "cut from a fused tensor",
                                                         "joined",
                                                         "query head permutation",
                                                         "key head permutation",
                                                         "query rotary order",
                                                         "key rotary order",
                                                         "value head order",
                                                         "transposed",
                                                         "padding cut",
                                                         "unverified layout",
                                                         "outputs unfolded",
                                                         "inputs unfolded from ",
                                                         "tied to ",
                                                         "reference tied to ",
                                                         ""});
static_assert(kWords.size() == kStepNames.size());

constexpr std::string_view kSeparator = "; ";

Step parseStep(std::string_view text) {
    for (size_t index = 0; index < kWords.size(); ++index) {
        const auto kind = static_cast<Step::Kind>(index);
        const bool hasSubject = kind >= Step::Kind::InputsUnfolded;
        if (hasSubject ? text.starts_with(kWords[index]) : text == kWords[index])
            return {kind, std::string(text.substr(kWords[index].size()))};
    }
    return {Step::Kind::Foreign, std::string(text)};
}

} // namespace

bool hasStep(const Steps& steps, Step::Kind kind) {
    return std::ranges::find(steps, kind, &Step::kind) != steps.end();
}

void addStep(Steps& steps, Step step) {
    if (std::ranges::find(steps, step) == steps.end())
        steps.push_back(std::move(step));
}

std::string textOf(const Steps& steps) {
    std::vector<std::string> texts;
    for (const Step& step : steps)
        texts.push_back(concat(kWords.at(static_cast<size_t>(step.kind)), step.subject));
    return join(texts, kSeparator);
}

Steps parseSteps(std::string_view text) {
    Steps steps;
    for (size_t start = 0; !text.empty() && start <= text.size();) {
        const size_t end = std::min(text.find(kSeparator, start), text.size());
        steps.push_back(parseStep(text.substr(start, end - start)));
        start = end + kSeparator.size();
    }
    return steps;
}

} // namespace ql
