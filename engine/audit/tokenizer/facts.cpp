#include "engine/audit/tokenizer/facts.h"

#include "engine/core/text.h"
#include "engine/tokenizer/spelling.h"

namespace ql {
namespace {

bool isBlank(std::string_view spelling) {
    return bytesOfSentencePiece(spelling).find_first_not_of(" \t\r\n") == std::string::npos;
}

} // namespace

bool TokenizerFacts::attempt(std::optional<Problem>& obstacle, const std::function<void()>& step) {
    Problem problem;
    try {
        step();
        return true;
    } catch (const LoaderRefusal& refusal) {
        problem = refusal.problem();
        const Defect defect{.kind = Defect::Kind::InvalidTokenizer, .names = {problem.file}, .found = problem.cause};
        if (!std::ranges::contains(defects, defect))
            defects.push_back(defect);
    } catch (const Error& error) {
        problem = error.problem();
    }
    if (!obstacle)
        obstacle = std::move(problem);
    return false;
}

std::set<TokenId> TokenizerFacts::tokensInTemplates(const TokenTable& table) const {
    std::set<TokenId> ids;
    if (templates.empty())
        return ids;
    const AddedTokenFinder finder(table.added());
    for (const ChatTemplate& chat : templates) {
        for (const AddedTokenFinder::Section& section : finder.sectionsOf(chat.statement.value, {})) {
            // Some vocabularies add runs of whitespace, which a template has for its layout.
            if (section.token && !isBlank(table.spellingOf(*section.token)))
                ids.insert(*section.token);
        }
    }
    for (const TokenRole role : {TokenRole::Bos, TokenRole::Eos}) {
        if (const std::optional<TokenId> id = idOf(role, &table); id && templatesUse(role))
            ids.insert(*id);
    }
    return ids;
}

bool TokenizerFacts::templatesUse(TokenRole role) const {
    const std::string_view variable = role == TokenRole::Bos ? "bos_token" : "eos_token";
    return role != TokenRole::Padding && std::ranges::any_of(templates, [&](const ChatTemplate& chat) {
               return contains(chat.statement.value, variable);
           });
}

std::optional<TokenId> TokenizerFacts::idOf(TokenRole role, const TokenTable* table) const {
    const auto named = namedTokens.find(role);
    if (named == namedTokens.end())
        return std::nullopt;
    return isGguf || !table ? named->second.id : table->find(named->second.text);
}

} // namespace ql
