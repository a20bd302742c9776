#pragma once

#include "engine/forward/batch.h"

namespace ql {

/// What models are to be run on, before it is cut into contexts.
struct ScoringText {
    enum class Kind : uint8_t { Text, TokenIds };

    static constexpr int64_t kUsualTokens = 2048;
    static constexpr int64_t kUsualContext = 512;

    Kind kind = Kind::Text;
    /// Of its file, without the folder; empty for the built-in text.
    std::string name;
    std::string content;

    /// Throws Error if the file cannot be read, or is not Unicode text.
    static ScoringText ofFile(const std::filesystem::path& path, Kind kind);
    /// The scoring-text.txt beside a model's weights, as the demo has one, or else the built-in text. Throws Error.
    static ScoringText usualFor(const Checkpoint& checkpoint);
    /// Another built-in text, so that a plan is not judged on what it was fitted to.
    static ScoringText forPlanning();
};

struct BatchSize {
    /// At most so many: by default ScoringText::kUsualTokens of a text, and all of a file of ids.
    std::optional<int64_t> tokens;
    /// By default ScoringText::kUsualContext, or less if the model was trained for less or `tokens` are fewer.
    std::optional<int64_t> context;
};

/// As llama-perplexity does: tokenizes the text whole, cuts its first tokens into whole contexts, and starts each with
/// the BOS token if the tokenizer adds one. `trainedContext` is 0 if it is not known. Throws Error or Cancelled.
Batch batchOfText(const ScoringText& text, const Tokenizer& tokenizer, const BatchSize& size, int64_t trainedContext,
                  const std::stop_token& stop);

/// A context from each line. Throws Error.
Batch batchOfIds(const ScoringText& text, const BatchSize& size);

} // namespace ql
