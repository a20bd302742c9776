#pragma once

#include "engine/forward/block.h"

namespace ql {

/// What turns the last hidden state into logits.
struct Head {
    Parameter weight;
    float logitCap = 0; ///< 0 for none
};

/// Throws Error if the model cannot be run, as far as its settings and its files tell.
Hyperparameters hyperparametersOf(const Roles& roles);

/// Every tensor that running the model would ask for, whether or not it has them. The first expert of a block stands
/// for all.
std::vector<Need> needsOf(const Roles& roles, const Hyperparameters& model);

/// The tensor of a GGUF that a rope's frequencies are divided by. Gemma 4's is for its full blocks alone. Throws Error.
std::optional<Parameter> ropeDivisors(const Parameters& parameters, const AttentionLayer& layer, int64_t contextLength);

/// A model that is ready to be run on one batch, as its own loader would run it: with its own norms and its own
/// hyperparameters. It has read no weight. Its stages are built when they are asked for, so that its memory does not
/// grow with its blocks.
class Network {
public:
    /// Checks every stage. Throws Error for an architecture, a setting or a tensor that it does not know, for a tensor
    /// that is missing or cannot be decoded, and for tokens that the model has no row for. With `roundedLike` it is a
    /// control: each tensor is plainly rounded to the format that it has in that model.
    Network(std::shared_ptr<const Roles> roles, const Batch& batch, std::shared_ptr<const Roles> roundedLike = nullptr);

    [[nodiscard]] const std::shared_ptr<const Roles>& roles() const { return m_roles; }
    [[nodiscard]] int64_t width() const { return m_model.width; }
    [[nodiscard]] int64_t blocks() const { return std::ssize(m_model.blocks); }
    [[nodiscard]] int64_t vocabulary() const { return m_vocabulary; }
    /// Of all stages, without the head. Its features are those of the largest stage.
    [[nodiscard]] const Cost& cost() const { return m_cost; }

    // The stages, in order. Each ends in Stream::Hidden, and the later ones start there.
    [[nodiscard]] Graph embedding() const;
    [[nodiscard]] Graph block(int64_t index) const { return block(index, parameters()); }
    [[nodiscard]] Graph finalNorm() const;
    [[nodiscard]] Head head() const { return head(parameters()); }

private:
    [[nodiscard]] Parameters parameters(std::set<Role>* used = nullptr) const;
    [[nodiscard]] Graph block(int64_t index, const Parameters& parameters) const;
    [[nodiscard]] Head head(const Parameters& parameters) const;

    void checkTokens(const Batch& batch) const;
    void checkLenders() const;
    void shareRotaryTables(const Parameters& parameters, int64_t contextLength);
    void refuseUnknownTensors(const std::set<Role>& used) const;

    std::shared_ptr<const Roles> m_roles;
    std::shared_ptr<const Roles> m_roundedLike;
    Hyperparameters m_model;
    int64_t m_vocabulary;
    bool m_sharesKeysAndValues = false;
    std::vector<RotaryTablePtr> m_rotaryOfBlock;
    Cost m_cost;
};

} // namespace ql
