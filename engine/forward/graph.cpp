#include "engine/forward/graph.h"

#include "engine/matrix/patch.h"

namespace ql {

namespace {

std::vector<const Activations*> pointersTo(const std::vector<Activations>& all, const std::vector<Value>& chosen) {
    std::vector<const Activations*> pointers;
    pointers.reserve(chosen.size());
    for (const Value& value : chosen)
        pointers.push_back(&all[value.index]);
    return pointers;
}

} // namespace

MatrixPtr Parameter::matrix(const Pass& pass) const {
    return pass.replaced == this ? pass.standIn : open();
}

std::vector<float> Parameter::values(const Pass& pass) const {
    return readValues(matrix(pass), pass.stop);
}

std::vector<const Parameter*> presentAmong(std::initializer_list<const std::optional<Parameter>*> parameters) {
    std::vector<const Parameter*> present;
    for (const std::optional<Parameter>* parameter : parameters) {
        if (*parameter)
            present.push_back(&**parameter);
    }
    return present;
}

Value Graph::input(Stream stream, int64_t width) {
    const Value value = append({.width = width});
    m_inputs[stream] = value.index;
    m_outputs[stream] = value.index; // it stays in the state, unless it is replaced
    return value;
}

Value Graph::append(Node node) {
    const Value value{m_nodes.size(), node.width};
    for (const Value& input : node.inputs)
        m_nodes[input.index].lastUse = value.index;
    m_nodes.push_back(std::move(node));
    return value;
}

bool Graph::isSpentAfter(size_t value, size_t node) const {
    const bool isOutput = std::ranges::any_of(m_outputs, [&](const auto& output) { return output.second == value; });
    return m_nodes[value].lastUse == node && !isOutput;
}

bool Graph::overwritesInput(size_t node) const {
    return m_nodes[node].operation->worksInPlace() && isSpentAfter(m_nodes[node].inputs.front().index, node);
}

void Graph::run(State& state, int64_t tokens, Pass& pass, bool reportsProgress) const {
    std::vector<Activations> results(m_nodes.size());
    for (const auto& [stream, index] : m_inputs)
        results[index] = std::move(state.at(stream));
    for (size_t index = 0; index < m_nodes.size(); ++index) {
        const Node& node = m_nodes[index];
        if (!node.operation)
            continue;
        throwIfCancelled(pass.stop);
        std::vector<const Activations*> inputs = pointersTo(results, node.inputs);
        Activations& out = results[index];
        if (overwritesInput(index)) {
            out = std::move(results[node.inputs.front().index]);
            inputs.front() = &out;
        } else {
            out = Activations({tokens, node.width}, pass.memory);
        }
        node.operation->forward(inputs, out, pass);
        for (const Value& input : node.inputs) {
            if (isSpentAfter(input.index, index))
                results[input.index] = {};
        }
        if (reportsProgress)
            pass.onProgress(node.operation->cost(static_cast<double>(tokens), pass.batch).flops);
    }
    for (const auto& [stream, index] : m_outputs)
        state[stream] = std::move(results[index]);
}

std::vector<Activations> Graph::allResults(const State& start, int64_t tokens, Pass& pass, bool reportsProgress) const {
    std::vector<Activations> results(m_nodes.size());
    for (const auto& [stream, index] : m_inputs)
        results[index] = copyOf(start.at(stream), pass.memory);
    for (size_t index = 0; index < m_nodes.size(); ++index) {
        const Node& node = m_nodes[index];
        if (!node.operation)
            continue;
        throwIfCancelled(pass.stop);
        results[index] = Activations({tokens, node.width}, pass.memory);
        node.operation->forward(pointersTo(results, node.inputs), results[index], pass);
        if (reportsProgress)
            pass.onProgress(node.operation->cost(static_cast<double>(tokens), pass.batch).flops);
    }
    return results;
}

void Graph::runBack(const State& start, State& gradients, std::span<const int64_t> tokens, Pass& pass,
                    bool reportsProgress) const {
    std::vector<Activations> results = allResults(start, std::ssize(tokens), pass, reportsProgress);
    std::vector<Activations> ofResults(m_nodes.size());
    for (const auto& [stream, index] : m_outputs) {
        if (auto later = gradients.extract(stream))
            ofResults[index] = std::move(later.mapped());
    }
    for (size_t index = m_nodes.size(); index-- > 0;) {
        const Node& node = m_nodes[index];
        if (!node.operation || ofResults[index].isEmpty())
            continue;
        throwIfCancelled(pass.stop);
        for (const Value& input : node.inputs) {
            if (ofResults[input.index].isEmpty())
                ofResults[input.index] = zeros({std::ssize(tokens), input.width}, pass.memory);
        }
        const std::vector<const Activations*> inputs = pointersTo(results, node.inputs);
        const std::vector<const Activations*> ofInputs = pointersTo(ofResults, node.inputs);
        const Backflow flow{inputs, results[index], ofResults[index], ofInputs, tokens};
        pass.onBackflow(*node.operation, flow);
        node.operation->backward(flow, pass);
        results[index] = {};
        ofResults[index] = {};
        if (reportsProgress)
            pass.onProgress(node.operation->cost(static_cast<double>(tokens.size()), pass.batch).flops);
    }
    for (const auto& [stream, index] : m_inputs) {
        if (!ofResults[index].isEmpty())
            gradients[stream] = std::move(ofResults[index]);
    }
}

Cost Graph::cost(double tokens, const Batch& batch) const {
    Cost total;
    int64_t liveFeatures = 0;
    for (size_t index = 0; index < m_nodes.size(); ++index) {
        const Node& node = m_nodes[index];
        liveFeatures += node.width;
        total.keptFeatures += node.width;
        if (!node.operation)
            continue;
        const Cost own = node.operation->cost(tokens, batch);
        total.flops += own.flops;
        total.keptFeatures += own.keptFeatures;
        const int64_t sharedFeatures = overwritesInput(index) ? node.width : 0;
        total.features = std::max(total.features, liveFeatures - sharedFeatures + own.features);
        for (const Value& input : node.inputs)
            liveFeatures -= isSpentAfter(input.index, index) ? input.width : 0;
    }
    return total;
}

} // namespace ql
