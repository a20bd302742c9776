#pragma once

#include "engine/core/problem.h"

#include <optional>
#include <vector>

// What running a candidate beside its reference has shown. docs/output-error.md has the method.
namespace ql {

/// The tokens that a model was run on.
struct ScoredText {
    std::string name; ///< of its file; empty for the built-in text
    /// A hash of the tokens and their contexts.
    std::string id;
    int64_t tokens = 0;
    int64_t contexts = 0;
    int64_t scoredTokens = 0;

    bool operator==(const ScoredText&) const = default;
};

/// A place on the way through a model.
struct Stage {
    enum class Kind : uint8_t { Embedding, Block, Head };

    Kind kind = Kind::Embedding;
    int block = 0;

    /// The one whose hidden state comes at `index` of a list that starts with the embedding's.
    static Stage ofHiddenState(size_t index) {
        return index == 0 ? Stage() : Stage{Kind::Block, static_cast<int>(index) - 1};
    }
    /// "the embedding", "block 3" or "the head".
    [[nodiscard]] std::string text() const;
    bool operator==(const Stage&) const = default;
};
constexpr auto kStageKindNames = std::to_array<std::string_view>({"embedding", "block", "head"});

/// Of the candidate's predictions from the reference's: KL(reference ‖ candidate), in nats, over the scored tokens.
struct Divergence {
    double mean = 0;
    /// From `stretches`. Absent if there is only one.
    std::optional<double> standardError;
    double median = 0;
    double p99 = 0;
    /// The share of tokens for which both find the same next token the likeliest.
    double top1Agreement = 0;
    double referencePerplexity = 0;
    /// The means of equal runs of the scored tokens. Neighbouring tokens err alike, and runs far less so.
    std::vector<double> stretches;

    bool operator==(const Divergence&) const = default;
};

struct Prediction {
    std::string token;
    double probability = 0;

    bool operator==(const Prediction&) const = default;
};

/// A place in the text where the prediction changed much.
struct ChangedToken {
    int64_t context = 0;
    int64_t position = 0; ///< of the last token of `before`
    double divergence = 0;
    std::string before;
    std::string next; ///< what the text goes on with
    /// The likeliest next token of each.
    Prediction reference;
    Prediction candidate;

    bool operator==(const ChangedToken&) const = default;
};

/// What the candidate's formats should cost: the same figures for the reference, plainly rounded to them.
struct Control {
    /// It is run on the first of the scored tokens only.
    int64_t scoredTokens = 0;
    double divergence = 0;
    /// The candidate's own, on those tokens.
    double candidateDivergence = 0;
    std::vector<double> drift;

    bool operator==(const Control&) const = default;
};

struct OutputError {
    ScoredText text;
    /// Why there are no figures.
    std::optional<Problem> problem;
    std::optional<double> perplexity;
    /// Absent for a model alone.
    std::optional<Divergence> divergence;
    /// The relative L2 of the hidden state's error after the embedding and after each block, as far as it stayed
    /// finite. Empty if the reference has another width or depth.
    std::vector<double> drift;
    std::vector<ChangedToken> changedTokens; ///< the most changed first
    std::optional<Control> control;

    /// Where the model that owns `problem` first gave NaN or overflowed.
    std::optional<Stage> nonFiniteAt;
    /// Where its hidden state first exceeds float16's range, if the reference's never does.
    std::optional<Stage> pastFloat16At;
    /// What its loader would also round, and the figures leave out.
    bool quantizesActivations = false;
    bool quantizesKvCache = false;
    /// It has no config, and was run with the reference's.
    bool borrowsSettings = false;

    /// One that has no figures. A local folder is taken out of the problem, as it has no place in a shared report.
    static OutputError notMeasured(Problem problem);
    bool operator==(const OutputError&) const = default;
};

/// The standard error of the mean of `samples`; nothing for fewer than two.
std::optional<double> standardErrorOf(const std::vector<double>& samples);

/// The KL divergence of one candidate less that of another, on the same tokens.
struct PairedDifference {
    double mean = 0;
    std::optional<double> standardError;

    /// It is more than twice its standard error.
    [[nodiscard]] bool isClear() const;
};

/// Nothing unless both were measured, on one text and against one reference.
std::optional<PairedDifference> pairedDifference(const OutputError& first, const OutputError& second);

} // namespace ql
