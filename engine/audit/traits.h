#pragma once

#include "engine/audit/declared_model.h"

// A model's settings as a flat list of what each makes it compute, so that two models can be held against each other
// however they spell them.
namespace ql {

struct Trait {
    Difference::Topic topic = Difference::Topic::OtherSetting;
    /// The same in every model: that of the setting in ModelSettings that usually decides it.
    std::string name;
    /// What is compared.
    std::vector<double> numbers;
    /// What is shown.
    std::string text;
    /// It follows from these traits too, and so differs whenever they do.
    std::vector<std::string_view> derivesFrom;
    /// The setting that decides it in this model.
    std::string key = name;
};

using Traits = std::vector<Trait>;

class TraitReader {
public:
    /// On what terms two models are compared.
    struct Terms {
        int64_t trainedContext = 0; ///< 0 if it is not known
        /// Both are folders, or both are GGUFs.
        bool areOfOneKind = false;
    };

    /// The model has hyperparameters.
    TraitReader(const DeclaredModel& declared, Terms terms, std::stop_token stop);

    [[nodiscard]] Traits ofModel() const;
    /// Throws Error or Cancelled.
    [[nodiscard]] Traits ofBlock(size_t block) const;

private:
    void addAttention(const AttentionLayer& layer, Traits& traits) const;
    [[nodiscard]] Trait scalingOf(const AttentionLayer& layer) const;

    const DeclaredModel& m_declared;
    const Hyperparameters& m_model;
    Terms m_terms;
    std::stop_token m_stop;
    /// Only of a GGUF, which keeps some scalings of the rope in tensors.
    std::optional<Roles> m_roles;
};

/// Of a model without hyperparameters: the settings that all architectures share, as far as it states them.
Traits statedTraitsOf(const ModelSettings& settings);

} // namespace ql
