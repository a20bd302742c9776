#pragma once

#include "engine/core/problem.h"

#include <optional>
#include <vector>

// What was seen around a model's weights: in its config, its tokenizer and the names of its files. audit/ gathers it,
// and findings/ words it. Logic goes by the enumerations; the strings are only ever shown.
namespace ql {

/// What one model says on a matter.
struct Statement {
    std::string file;
    std::string key;   ///< as the file spells it
    std::string value; ///< what the loader takes, with the text of any token: "2 (</s>)"
    /// The file does not have the key, and `value` is the loader's default.
    bool isDefault = false;

    bool operator==(const Statement&) const = default;
};

/// A matter on which a model departs from its reference.
struct Difference {
    enum class Topic : uint8_t {
        Size,
        Rope,
        RopeScaling,
        NormEpsilon,
        Context,
        Activation,
        SlidingWindow,
        Scaling, ///< of scores, embeddings or logits
        Routing,
        OtherSetting,
        // The tokenizer's.
        TokenizerFiles, ///< the reference has a tokenizer, and the model none
        Vocabulary,
        PreTokenizer,
        TokenIds,    ///< of the probe text
        AddedTokens, ///< those put before and after every text
        StopTokens,
        SpecialToken,
        ChatTemplate,
        Truncation,
    };

    enum class Effect : uint8_t {
        ChangesOutput, ///< the model's loader computes other logits for the same text
        ChangesUse,    ///< it stops, cuts or frames a text otherwise
        Unknown,       ///< it is not known what the loader makes of it
        ByConverter,   ///< GGUF's converter or llama.cpp decides it, whatever the original says
        Intended,      ///< converters or publishers do this on purpose, and it harms nothing
    };

    Topic topic = Topic::OtherSetting;
    Effect effect = Effect::Unknown;
    Statement own;
    Statement reference;

    bool operator==(const Difference&) const = default;
};

constexpr auto kTopicNames = std::to_array<std::string_view>(
    {"size", "rope", "rope-scaling", "norm-epsilon", "context", "activation", "sliding-window", "scaling", "routing",
     "other-setting", "tokenizer-files", "vocabulary", "pre-tokenizer", "token-ids", "added-tokens", "stop-tokens",
     "special-token", "chat-template", "truncation"});
constexpr auto kEffectNames =
    std::to_array<std::string_view>({"changes-output", "changes-use", "unknown", "by-converter", "intended"});

/// A fault that a model's own files show.
struct Defect {
    enum class Kind : uint8_t {
        InvalidSetting, ///< `found` says what is wrong with it
        WrongShape,     ///< the first tensor has the shape `found`, and the settings make it `expected`
        MissingTensors, ///< the names are those of their roles
        MissingHead,
        SurplusBlocks,  ///< `found` blocks are stored
        UnusedBiases,   ///< a fault unless they are zero, which only the weights tell
        TiedHeadStored, ///< the head and the embedding; a fault only if their values differ
        // Those of files and names.
        StaleIndex,   ///< the names are the files that it lists, none of which is there
        MissingIndex, ///< the names are the shards
        StaleSplit,   ///< the setting should be `expected`
        SecondCopy,   ///< the names are files of the model's own name that loaders pass over
        AdapterBesideModel,
        WrongPrefix,       ///< the tensors' names start with `found`
        CopyUnderPrefix,   ///< the same, and each is stored under the prefix `expected` too
        DroppedDimensions, ///< the first tensor has the shape `found`, and the reference's `expected`
        MisnamedType,      ///< most weights are of the type `found`
        // The tokenizer's.
        InvalidTokenizer,    ///< its loader refuses it; `found` says why
        TokensPastEmbedding, ///< `found` tokens, and `expected` rows
        NoPreTokenizer,
    };

    Kind kind = Kind::InvalidSetting;
    /// The settings that take part.
    std::vector<Statement> settings;
    /// The tensors or files that it touches, as the model names them.
    std::vector<std::string> names;
    std::string expected;
    std::string found;
    /// The model's loader is known to refuse it, or to compute something else.
    bool isCertain = true;

    bool operator==(const Defect&) const = default;
};

constexpr auto kDefectKindNames = std::to_array<std::string_view>(
    {"invalid-setting", "wrong-shape", "missing-tensors", "missing-head", "surplus-blocks", "unused-biases",
     "tied-head-stored", "stale-index", "missing-index", "stale-split", "second-copy", "adapter-beside-model",
     "wrong-prefix", "copy-under-prefix", "dropped-dimensions", "misnamed-type", "invalid-tokenizer",
     "tokens-past-embedding", "no-pre-tokenizer"});

/// One of the audit's checks that applied to a model.
struct AuditCheck {
    enum class Kind : uint8_t {
        Files,
        Structure,     ///< the config against the tensors
        Settings,      ///< against the reference
        Tokenizer,     ///< by itself, and against the embedding
        SpecialTokens, ///< with the vocabulary and the chat template, against the reference
        TokenIds,      ///< of the probe text, against the reference
    };

    Kind kind = Kind::Files;
    /// Why it could not be made, or not in full.
    std::optional<Problem> obstacle;

    bool operator==(const AuditCheck&) const = default;
};

constexpr auto kAuditCheckNames =
    std::to_array<std::string_view>({"files", "structure", "settings", "tokenizer", "special-tokens", "token-ids"});

struct Audit {
    std::vector<AuditCheck> checks;
    std::vector<Defect> defects;
    std::vector<Difference> differences;

    bool operator==(const Audit&) const = default;
};

} // namespace ql
