#include "engine/tokenizer/json_file.h"

#include "engine/core/text.h"

#include <nlohmann/json.hpp>
#include <simdjson.h>

#include <utility>

namespace ql {
namespace {

namespace dom = simdjson::dom;

simdjson::padded_string readPadded(const std::filesystem::path& path, const std::string& name) {
    const SystemFile file(path, name);
    const uint64_t size = file.stamp().size;
    if (size > kMaxHeaderBytes)
        throw Error(name, concat("is larger than the limit of ", humanBytes(kMaxHeaderBytes)));
    simdjson::padded_string text(size);
    if (!text.data())
        throw std::bad_alloc();
    file.read(0, std::as_writable_bytes(std::span(text.data(), size)));
    return text;
}

/// simdjson does not say where a text goes wrong, so the slower parser is asked.
Error syntaxErrorOf(std::string_view text, const std::string& name, simdjson::error_code code) {
    try {
        parseJson(std::string(text), name);
    } catch (const Error& error) {
        return error;
    }
    return {name, concat("is not valid JSON: ", simdjson::error_message(code))};
}

dom::element parse(dom::document& into, const simdjson::padded_string& text, const std::string& name) {
    dom::parser parser;
    dom::element root;
    const simdjson::error_code code = parser.parse_into_document(into, text).get(root);
    if (code == simdjson::MEMALLOC)
        throw std::bad_alloc();
    if (code != simdjson::SUCCESS)
        throw LoaderRefusal(syntaxErrorOf(text, name, code));
    return root;
}

/// The text of an object, with `textOfMember` giving that of each value.
std::string objectText(dom::element value, const auto& textOfMember) {
    dom::object object;
    if (value.get(object) != simdjson::SUCCESS)
        return "null";
    std::string members;
    for (const auto [key, item] : object)
        members += concat(members.empty() ? "" : ",", Json(key).dump(), ":", textOfMember(key, item));
    return concat("{", members, "}");
}

std::string textWithoutLists(dom::element root) {
    const auto ofModel = [](std::string_view key, dom::element value) {
        const bool isList = (key == "vocab" || key == "merges") && !value.is_null();
        return isList ? "[]" : simdjson::minify(value);
    };
    return objectText(root, [&](std::string_view key, dom::element value) {
        return key == "model" ? objectText(value, ofModel) : simdjson::minify(value);
    });
}

/// BPE and WordPiece map tokens to ids.
std::vector<std::string_view> tokensOfMap(dom::object map, const Setting& origin) {
    std::vector<std::string_view> tokens;
    tokens.reserve(map.size());
    for (const auto [spelling, value] : map) {
        uint64_t id = 0;
        if (value.get(id) != simdjson::SUCCESS)
            throw origin.refusal(concat("has the id ", quotedExcerpt(simdjson::minify(value))));
        if (id >= kMaxTokens)
            throw origin.error(concat("has the id ", id, ", past the limit of ", kMaxTokens, " tokens"));
        if (id >= tokens.size())
            tokens.resize(id + 1);
        if (!tokens[id].empty())
            throw origin.error(concat("gives the id ", id, " to two tokens"));
        tokens[id] = spelling;
    }
    return tokens;
}

/// Unigram lists [token, score] in the order of the ids.
std::vector<std::string_view> tokensOfList(dom::array list, const Setting& origin) {
    if (list.size() > kMaxTokens)
        throw origin.error(concat("has more than the limit of ", kMaxTokens, " tokens"));
    std::vector<std::string_view> tokens;
    for (const dom::element entry : list) {
        if (entry.at(0).get(tokens.emplace_back()) != simdjson::SUCCESS)
            throw origin.refusal(concat("has ", quotedExcerpt(simdjson::minify(entry)), ", which is not a token"));
    }
    return tokens;
}

/// An item is "left right" or ["left", "right"].
void addMerge(dom::element item, const Setting& origin, Merges& merges) {
    std::string_view left;
    std::string_view right;
    dom::array pair;
    if (item.get(left) == simdjson::SUCCESS)
        merges.add(left, origin);
    else if (item.get(pair) == simdjson::SUCCESS && pair.size() == 2 && pair.at(0).get(left) == simdjson::SUCCESS &&
             pair.at(1).get(right) == simdjson::SUCCESS)
        merges.add(left, right, origin);
    else
        throw origin.error(concat("has ", quotedExcerpt(simdjson::minify(item)), ", which is not a pair of tokens"));
}

} // namespace

struct TokenizerJson::Document {
    explicit Document(const std::filesystem::path& path)
        : name(path.filename().string()), root(parse(storage, readPadded(path, name), name)),
          settings(parseJson(textWithoutLists(root), name)) {}

    std::string name;
    dom::document storage;
    dom::element root;
    Json settings;
};

TokenizerJson::TokenizerJson(const std::filesystem::path& file) : m_document(std::make_shared<const Document>(file)) {}

Setting TokenizerJson::root() const {
    return {m_document->settings, m_document->name};
}

StringList TokenizerJson::tokens() const {
    const Setting origin = root()["model"]["vocab"];
    const simdjson::simdjson_result<dom::element> vocab = m_document->root["model"]["vocab"];
    std::vector<std::string_view> byId;
    if (dom::object map; vocab.get(map) == simdjson::SUCCESS)
        byId = tokensOfMap(map, origin);
    else if (dom::array list; vocab.get(list) == simdjson::SUCCESS)
        byId = tokensOfList(list, origin);
    else
        throw origin.refusal(origin.isSet() ? "must be an object or a list" : "is missing");
    StringList tokens;
    for (const std::string_view token : byId)
        tokens.add(token);
    return tokens;
}

Merges TokenizerJson::merges(std::shared_ptr<const Vocabulary> vocabulary) const {
    const Setting origin = root()["model"]["merges"];
    dom::array list;
    if (m_document->root["model"]["merges"].get(list) != simdjson::SUCCESS)
        throw origin.refusal(origin.isSet() ? "must be a list" : "is missing");
    if (list.size() > kMaxTokens)
        throw origin.error(concat("has more than the limit of ", kMaxTokens, " merges"));
    Merges merges(std::move(vocabulary), list.size());
    try {
        for (const dom::element item : list)
            addMerge(item, origin, merges);
    } catch (const Error& error) {
        throw LoaderRefusal(error);
    }
    return merges;
}

} // namespace ql
