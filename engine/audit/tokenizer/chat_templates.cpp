// Compares chat templates as text. They are not run, so that what an edit does is not known.

#include "engine/audit/tokenizer/checks.h"
#include "engine/audit/tokenizer/statements.h"

namespace ql {
namespace {

using Effect = Difference::Effect;

/// A template's texts by its name, the loader's choice first. A name is spelled as a GGUF's key would have it.
using TemplatesByName = std::map<std::string, std::vector<const Statement*>>;

TemplatesByName byName(const std::vector<ChatTemplate>& templates) {
    TemplatesByName named;
    for (const ChatTemplate& chat : templates) {
        std::string name = chat.name;
        std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
        if (!chat.statement.value.empty())
            named[name].push_back(&chat.statement);
    }
    return named;
}

struct Positions {
    size_t own = 0;
    size_t reference = 0;
};

/// Nothing if the two differ in whitespace at most.
std::optional<Positions> firstEdit(std::string_view own, std::string_view reference) {
    constexpr std::string_view kWhitespace = " \t\r\n";
    for (Positions at;; ++at.own, ++at.reference) {
        at.own = std::min(own.find_first_not_of(kWhitespace, at.own), own.size());
        at.reference = std::min(reference.find_first_not_of(kWhitespace, at.reference), reference.size());
        if (own.substr(at.own, 1) != reference.substr(at.reference, 1))
            return at;
        if (at.own == own.size())
            return std::nullopt;
    }
}

Statement around(const Statement& whole, size_t position = 0) {
    return {whole.file, whole.key, excerptOf(whole.value, position)};
}

Difference differenceOf(const Statement& own, const Statement& reference) {
    if (const std::optional<Positions> edit = firstEdit(own.value, reference.value))
        return {Difference::Topic::ChatTemplate, Effect::Unknown, around(own, edit->own),
                around(reference, edit->reference)};
    const auto position =
        static_cast<size_t>(std::ranges::mismatch(own.value, reference.value).in1 - own.value.begin());
    return {Difference::Topic::ChatTemplate, Effect::Intended, around(own, position), around(reference, position)};
}

} // namespace

std::vector<Difference> chatTemplateDifferences(const TokenizerPair& pair) {
    constexpr size_t kMostDifferences = 8;
    std::vector<Difference> differences;
    if (!pair.own.templatePlace || !pair.reference.templatePlace || !pair.own.hasTokenizer)
        return differences;
    const TemplatesByName own = byName(pair.own.templates);
    const TemplatesByName reference = byName(pair.reference.templates);
    if (reference.empty() && !own.empty() && pair.reference.hasTokenizer)
        differences.push_back({Difference::Topic::ChatTemplate, Effect::Intended, around(*own.begin()->second.front()),
                               withValue(*pair.reference.templatePlace, "missing")});

    for (const auto& [name, texts] : reference) {
        const auto found = own.find(name);
        if (found == own.end()) {
            // The other templates are only for those who ask for them by name.
            const Effect effect = name == kDefaultTemplate ? Effect::ChangesUse : Effect::Unknown;
            differences.push_back({Difference::Topic::ChatTemplate, effect,
                                   withValue(*pair.own.templatePlace, "missing"), around(*texts.front())});
            continue;
        }
        // Where a folder has two, the tokenizer takes the first, and the processor and the converter take the last.
        const Statement& text = *found->second.front();
        if (text.value != texts.front()->value && text.value != texts.back()->value)
            differences.push_back(differenceOf(text, *texts.front()));
    }
    std::ranges::stable_sort(differences, {}, &Difference::effect);
    differences.resize(std::min(differences.size(), kMostDifferences));
    return differences;
}

} // namespace ql
