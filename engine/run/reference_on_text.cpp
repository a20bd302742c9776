#include "engine/run/reference_on_text.h"

#include "engine/core/text.h"

#include <QCryptographicHash>

namespace ql {
namespace {

/// The same on any machine, so that saved results can be told to be of one text.
std::string idOf(const Batch& batch) {
    QCryptographicHash hash(QCryptographicHash::Sha256);
    for (const Batch::Context& context : batch.contexts())
        hash.addData(join(std::span(batch.tokens().data() + context.start, static_cast<size_t>(context.length)), " ") +
                     "\n");
    return hash.result().toHex().first(16).toStdString();
}

/// Runs `work`, and marks an Error that it throws as `owner`'s.
template <class Work>
auto blaming(Problem::Owner owner, const Work& work) {
    try {
        return work();
    } catch (const Error& error) {
        throw Error(error.problem().ownedBy(owner));
    }
}

/// Token ids need no tokenizer, but one that can be read spells the changed tokens.
std::optional<Tokenizer> tokenizerFor(const ScoringText& text, const Checkpoint& checkpoint) {
    const bool isNeeded = text.kind == ScoringText::Kind::Text;
    try {
        std::optional<Tokenizer> tokenizer = Tokenizer::of(checkpoint);
        if (tokenizer || !isNeeded)
            return tokenizer;
    } catch (const Error&) {
        if (!isNeeded)
            return std::nullopt;
        throw;
    }
    throw Error({}, {}, "it has no tokenizer; put its tokenizer.json beside the weights, or give --token-ids",
                Error::Kind::MissingFile);
}

} // namespace

ReferenceOnText::ReferenceOnText(const ModelPtr& model, ScoringRequest wanted, Problem::Owner owner,
                                 const std::stop_token& stop)
    : request(std::move(wanted)) {
    const Checkpoint& checkpoint = model->checkpoint();
    const auto roles = std::make_shared<Roles>(model);
    const int64_t trainedContext = blaming(owner, [&] { return hyperparametersOf(*roles).context; });
    const std::shared_ptr<const ScoringText> source =
        request.text ? request.text : std::make_shared<ScoringText>(ScoringText::usualFor(checkpoint));
    tokenizer = blaming(owner, [&] { return tokenizerFor(*source, checkpoint); });
    batch = source->kind == ScoringText::Kind::Text
                ? batchOfText(*source, tokenizer.value(), request.size, trainedContext, stop)
                : batchOfIds(*source, request.size);
    text = {.name = source->name,
            .id = idOf(batch),
            .tokens = batch.size(),
            .contexts = std::ssize(batch.contexts()),
            .scoredTokens = std::ssize(batch.scored())};
    network = blaming(owner, [&] { return std::make_shared<Network>(roles, batch); });
    if (request.usesCache)
        cache = blaming(owner, [&] { return ScoringCache(*model, text); });
    if (tokenizer)
        spellings = blaming(owner, [&] { return vocabularyOf(checkpoint); });
}

void ReferenceOnText::checkMemory(const MemoryEstimate& estimate, std::string_view work) const {
    const uint64_t available = request.memoryBytes.value_or(availableMemoryBytes());
    const int64_t fitting = estimate.tokensWithin(available);
    if (batch.size() <= fitting)
        return;
    const int64_t context = batch.longestContext();
    std::string advice = "Not even the shortest text would fit.";
    if (fitting >= context)
        advice = concat("--tokens ", fitting / context * context, " would fit.");
    else if (fitting >= Batch::kLeastContext)
        advice = concat("--tokens ", fitting, " would fit, with contexts no longer than that.");
    throw TooManyTokens(concat(work, " on ", batch.size(), " tokens needs about ",
                               humanBytes(estimate.bytesFor(batch.size())), " of memory, and ", humanBytes(available),
                               " are free. ", advice));
}

} // namespace ql
