#include "engine/audit/tokenizer_audit.h"

#include "engine/audit/tokenizer/checks.h"
#include "engine/core/text.h"

namespace ql {
namespace {

using Effect = Difference::Effect;

bool changesOutput(const Difference& difference) {
    return difference.effect == Effect::ChangesOutput;
}

/// The model's own obstacle, or else the reference's.
std::optional<Problem> obstacleOf(const std::optional<Problem>& own, const std::optional<Problem>& reference) {
    if (own || !reference)
        return own;
    return reference->ownedBy(Problem::Owner::Reference);
}

/// The `tokenizers` library refuses a merge of what is no token. The search for one takes as long as reading the file,
/// and so is not a part of the profile, which a reference has too.
std::vector<Defect> mergeDefects(const TokenizerFacts& own) {
    const auto half = own.encoder && !own.isGguf ? own.encoder->merges().firstUnknownHalf() : std::nullopt;
    if (!half)
        return {};
    return {{.kind = Defect::Kind::InvalidTokenizer,
             .names = {own.merges.file},
             .found = concat(own.merges.key, " ", needsToken(*half))}};
}

Difference lostTokenizer(const TokenizerPair& pair) {
    const bool needsOne = pair.own.standsAlone && pair.embeddingRows;
    return {Difference::Topic::TokenizerFiles, needsOne ? Effect::ChangesUse : Effect::Intended, pair.own.source,
            pair.reference.source};
}

void compareTokenizers(const TokenizerPair& pair, Audit& audit) {
    const TokenizerFacts& own = pair.own;
    const TokenizerFacts& reference = pair.reference;
    std::vector<Difference>& differences = audit.differences;
    const bool haveTokenizers = own.hasTokenizer && reference.hasTokenizer;
    const bool isLost = reference.hasTokenizer && !own.hasTokenizer;
    if (haveTokenizers || isLost || (own.stopTokens && reference.stopTokens))
        audit.checks.push_back({AuditCheck::Kind::SpecialTokens, obstacleOf(own.unread, reference.unread)});
    if (haveTokenizers)
        audit.checks.push_back({AuditCheck::Kind::TokenIds, obstacleOf(own.unencodable, reference.unencodable)});

    if (isLost)
        differences.push_back(lostTokenizer(pair));
    else
        differences.append_range(chatTemplateDifferences(pair));
    differences.append_range(truncationDifferences(pair));
    differences.append_range(vocabularyDifferences(pair));
    // With another vocabulary, every id that follows would differ for that one reason.
    if (std::ranges::any_of(differences, changesOutput))
        return;
    try {
        differences.append_range(probeDifferences(pair));
    } catch (const Error& error) {
        audit.checks.back().obstacle = error.problem();
    }
    // The name of a GGUF's pre-tokenizer also decides whether a BOS is added.
    const bool followsPreTokenizer =
        std::ranges::any_of(differences, changesOutput) && own.framing && own.framing->before.isDefault;
    if (!followsPreTokenizer)
        differences.append_range(framingDifferences(pair));
    differences.append_range(stopTokenDifferences(pair));
    differences.append_range(specialTokenDifferences(pair, differences));
}

/// The reference shows what a doubtful setting does, so that the doubt need not be reported too.
void dropSettledDoubts(Audit& audit) {
    std::erase_if(audit.defects, [&](const Defect& defect) {
        const auto settles = [&](const Difference& difference) {
            const bool isHarmful = changesOutput(difference) || difference.effect == Effect::ChangesUse;
            return isHarmful && std::ranges::contains(defect.settings, difference.own.key, &Statement::key);
        };
        const bool isDoubtfulSetting = !defect.isCertain && defect.kind != Defect::Kind::TokensPastEmbedding;
        return isDoubtfulSetting && std::ranges::any_of(audit.differences, settles);
    });
}

} // namespace

TokenizerProfile::TokenizerProfile(const Checkpoint& checkpoint, const std::stop_token& stop)
    : m_facts(std::make_shared<const TokenizerFacts>(
          checkpoint.container == Container::Gguf ? factsOfGguf(checkpoint, stop) : factsOfFolder(checkpoint, stop))) {}

Audit auditTokenizer(const TokenizerProfile& model, const TokenizerProfile* reference,
                     std::optional<int64_t> embeddingRows) {
    const TokenizerFacts& own = model.facts();
    Audit audit{.defects = own.defects};
    if (own.hasTokenizer || !own.defects.empty())
        audit.checks.push_back({AuditCheck::Kind::Tokenizer, own.unencodable});
    audit.defects.append_range(mergeDefects(own));
    if (embeddingRows)
        audit.defects.append_range(embeddingDefects(own, reference ? &reference->facts() : nullptr, *embeddingRows));
    if (reference) {
        compareTokenizers(TokenizerPair(own, reference->facts(), embeddingRows), audit);
        dropSettledDoubts(audit);
    }
    return audit;
}

} // namespace ql
