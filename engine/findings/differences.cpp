// changed-setting, changed-tokenizer, stop-token and chat-template: where a model departs from its original.

#include "engine/findings/inspection.h"
#include "engine/report/audit_text.h"

namespace ql {
namespace {

using Topic = Difference::Topic;
using Effect = Difference::Effect;

FindingCode codeOf(Topic topic) {
    if (topic == Topic::StopTokens)
        return FindingCode::StopToken;
    if (topic == Topic::ChatTemplate)
        return FindingCode::ChatTemplate;
    return topic < Topic::TokenizerFiles ? FindingCode::ChangedSetting : FindingCode::ChangedTokenizer;
}

Severity severityOf(const Difference& difference) {
    if (difference.effect == Effect::ChangesOutput)
        return Severity::Error;
    // Publishers often mend a template on purpose, and hardly ever a setting.
    const bool mayBeMeant =
        difference.effect == Effect::Unknown && codeOf(difference.topic) != FindingCode::ChangedSetting;
    return mayBeMeant || difference.effect == Effect::ByConverter ? Severity::Info : Severity::Warning;
}

std::string consequenceOf(const Difference& difference, std::string_view loader) {
    if (difference.effect == Effect::ChangesOutput)
        return codeOf(difference.topic) == FindingCode::ChangedSetting
                   ? concat(loader,
                            " will compute something other than the original does, however sound the weights are.")
                   : concat(loader, " will give the model other tokens than the original gets for the same text.");
    switch (difference.topic) {
    case Topic::Context: return "Servers take it as the longest text that the model can read.";
    case Topic::StopTokens: return "Generation may not stop where a turn ends, or stop too early.";
    case Topic::ChatTemplate: return "Programs will lay out a conversation otherwise than for the original.";
    case Topic::Truncation:
        return "Programs that use the tokenizers library directly will cut or pad every text to that length. "
               "Calibration often leaves this behind.";
    case Topic::TokenizerFiles: return "Nobody can run the model without fetching the original's.";
    default:
        return difference.effect == Effect::Unknown ? "What that changes was not tested."
                                                    : "Programs that rely on it will behave otherwise.";
    }
}

std::string adviceOn(const Difference& difference, std::string_view loader) {
    if (difference.effect == Effect::ByConverter)
        return "llama.cpp or its converter may choose this for the architecture, whatever the original says, so that "
               "converting again does not change it.";
    return concat(consequenceOf(difference, loader), " Restore the original's, unless the change is meant.");
}

} // namespace

void findDifferences(Inspection& model) {
    if (!model.info.audit || !model.hasOriginal())
        return;
    const bool hasWrongSize =
        model.hasFinding(FindingCode::SizeMismatch) || model.hasFinding(FindingCode::MissingTensor, Severity::Error);
    const bool isRefused = model.hasFinding(FindingCode::InvalidSetting, Severity::Error);
    for (const Difference& difference : model.info.audit->differences) {
        // GPT-2 has a row for each position, so that its context is a size too.
        const bool isOfSize = difference.topic == Topic::Size || difference.topic == Topic::Context;
        const bool isOfConfig = codeOf(difference.topic) == FindingCode::ChangedSetting;
        const bool isToldAlready = (isOfSize && hasWrongSize) || (isOfConfig && isRefused);
        if (difference.effect == Effect::Intended || isToldAlready)
            continue;
        model.add(codeOf(difference.topic), severityOf(difference), {},
                  withoutSuffix(describeDifference(difference), "."), adviceOn(difference, model.loader()));
    }
}

} // namespace ql
