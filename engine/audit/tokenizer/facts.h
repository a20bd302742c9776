#pragma once

#include "engine/report/audit.h"
#include "engine/tokenizer/encoder.h"
#include "engine/tokenizer/token_table.h"

#include <functional>
#include <map>
#include <set>

namespace ql {

/// The tokens on which generation ends.
struct StopTokens {
    Statement place; ///< without a value
    /// Those that a setting gives.
    std::vector<TokenId> declared;
    /// Those that llama.cpp knows by their text.
    std::vector<TokenId> recognized;
};

/// The tokens around every text.
struct StatedFraming {
    Framing tokens;
    /// What other readers of the same files add: transformers 4, and converters of its time.
    Framing alternative;
    Statement before; ///< without a value, like the next
    Statement after;
};

enum class TokenRole : uint8_t { Bos, Eos, Padding };

/// A GGUF gives a role to an id, and a folder to a text.
struct NamedToken {
    Statement place; ///< without a value
    std::optional<TokenId> id;
    std::string text;
};

constexpr std::string_view kDefaultTemplate = "default";

struct ChatTemplate {
    std::string name;
    Statement statement; ///< with the whole text
};

/// A setting that decides how a text is cut into words.
struct PipelineSetting {
    Statement statement; ///< in short
    std::string whole;
};

/// A length to which every text is cut or padded.
struct LengthSetting {
    Statement statement;
    std::optional<int64_t> tokens;
};

/// What a folder or a GGUF says of its tokenizer, in one form for both. What is empty is not stated, or was not read.
struct TokenizerFacts {
    bool isGguf = false;
    bool hasTokenizer = false;
    /// It is meant to be loaded by itself, unlike an adapter or a bare file of weights.
    bool standsAlone = false;
    /// Where its tokens are listed, or would be.
    Statement source;
    std::vector<Defect> defects;

    std::optional<TokenTable> tokens;
    /// A GGUF's count of tokens, with its filler.
    std::optional<int64_t> listedTokens;
    /// Its loader needs a row of the embedding for each listed token, and no more.
    bool needsExactRows = false;
    /// Why some of its tokens or settings are missing here.
    std::optional<Problem> unread;

    std::optional<Encoder> encoder;
    /// Why there is no encoder.
    std::optional<Problem> unencodable;
    /// The first is the pre-tokenizer.
    std::vector<PipelineSetting> pipeline;
    Statement merges;
    /// The class with which transformers 5 builds a pipeline of its own around the file's vocabulary and merges.
    std::string buildingClass;
    /// The file has that class's pipeline, and no longer the one that it was published with.
    bool isRebuilt = false;

    std::optional<StopTokens> stopTokens;
    std::optional<StatedFraming> framing;
    std::map<TokenRole, NamedToken> namedTokens;
    /// Of those with one name, the loader takes the first.
    std::vector<ChatTemplate> templates;
    /// Where a template would be. Nothing if it is not known whether there is one.
    std::optional<Statement> templatePlace;
    std::optional<LengthSetting> truncation;
    std::optional<LengthSetting> padding;

    /// Runs one step of reading. An Error becomes `obstacle`, and a LoaderRefusal a defect too. Returns whether all
    /// went well.
    bool attempt(std::optional<Problem>& obstacle, const std::function<void()>& step);
    /// The tokens of `table` that its chat templates write, as text or through bos_token and eos_token.
    [[nodiscard]] std::set<TokenId> tokensInTemplates(const TokenTable& table) const;
    [[nodiscard]] bool templatesUse(TokenRole role) const;
    [[nodiscard]] std::optional<TokenId> idOf(TokenRole role, const TokenTable* table) const;
};

TokenizerFacts factsOfFolder(const Checkpoint& checkpoint, const std::stop_token& stop);
TokenizerFacts factsOfGguf(const Checkpoint& checkpoint, const std::stop_token& stop);

} // namespace ql
