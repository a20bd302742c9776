#include "engine/report/audit_text.h"

#include "engine/core/text.h"

#include <utility>

namespace ql {
namespace {

std::string statementText(const Statement& statement) {
    if (statement.key.empty())
        return statement.value;
    return statement.isDefault ? concat("no ", statement.key, " (so ", statement.value, ")")
                               : concat(statement.key, " ", statement.value);
}

std::string quoteStatement(const Statement& statement) {
    const std::string place =
        concat(statement.file.empty() ? "folder" : statement.file, statement.key.empty() ? "" : ", ", statement.key);
    return concat(place, ": ", statement.isDefault ? "absent, so " : "", withoutSuffix(statement.value, "."), ".");
}

} // namespace

std::string someOf(std::span<const std::string> names) {
    constexpr size_t kMostNamed = 3;
    if (names.size() > kMostNamed)
        return concat(join(names.first(kMostNamed), ", "), " and ", names.size() - kMostNamed, " more");
    if (names.size() > 1)
        return concat(join(names.first(names.size() - 1), ", "), " and ", names.back());
    return join(names, "");
}

std::string describeStatements(std::span<const Statement> statements) {
    if (statements.empty())
        return {};
    std::vector<std::string> texts;
    std::ranges::transform(statements, std::back_inserter(texts), statementText);
    const std::string& file = statements.front().file;
    return concat(file.empty() ? "folder" : file, " has ", join(texts, " and "));
}

std::string describeDifference(const Difference& difference, std::string_view separator) {
    return concat("In its ", quoteStatement(difference.own), separator, "In the reference's ",
                  quoteStatement(difference.reference));
}

std::string_view topicTitle(Difference::Topic topic) {
    using enum Difference::Topic;
    switch (topic) {
    case Size: return "Size";
    case Rope: return "Rope";
    case RopeScaling: return "Rope scaling";
    case NormEpsilon: return "Norm epsilon";
    case Context: return "Context";
    case Activation: return "Activation";
    case SlidingWindow: return "Sliding window";
    case Scaling: return "Scale or cap";
    case Routing: return "Choice of experts";
    case OtherSetting: return "Other setting";
    case TokenizerFiles: return "Tokenizer";
    case Vocabulary: return "Vocabulary";
    case PreTokenizer: return "Pre-tokenizer";
    case TokenIds: return "Ids of a probe text";
    case AddedTokens: return "Tokens around a text";
    case StopTokens: return "Stop tokens";
    case SpecialToken: return "Special token";
    case ChatTemplate: return "Chat template";
    case Truncation: return "Truncation";
    }
    std::unreachable();
}

std::string_view effectTitle(Difference::Effect effect) {
    using enum Difference::Effect;
    switch (effect) {
    case ChangesOutput: return "Changes the output";
    case ChangesUse: return "Changes its use";
    case Unknown: return "Not known";
    case ByConverter: return "Set by the converter";
    case Intended: return "Usual";
    }
    std::unreachable();
}

std::string_view subjectOf(AuditCheck::Kind check) {
    using enum AuditCheck::Kind;
    switch (check) {
    case Files: return "the names of files and tensors";
    case Structure: return "the config against the tensors";
    case Settings: return "the settings against the reference's";
    case Tokenizer: return "the tokenizer by itself";
    case SpecialTokens: return "the vocabulary, special tokens and chat template against the reference's";
    case TokenIds: return "the token ids of a probe text";
    }
    std::unreachable();
}

std::vector<ListedDifference> differencesIn(const Report& report) {
    std::vector<ListedDifference> listed;
    for (const CandidateId candidate : report.candidateIds()) {
        const std::shared_ptr<const Audit>& audit = report.candidates[candidate].audit;
        for (const Difference& difference : audit ? audit->differences : std::span<const Difference>())
            listed.push_back({candidate, difference});
    }
    std::ranges::stable_sort(listed, {}, [](const ListedDifference& own) { return own.difference.effect; });
    return listed;
}

} // namespace ql
