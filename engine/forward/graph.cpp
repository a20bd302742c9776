#include "engine/forward/graph.h"

#include "engine/matrix/patch.h"

namespace ql {

std::vector<float> Parameter::values(const std::stop_token& stop) const {
    return readValues(open(), stop);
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
        std::vector<const Activations*> inputs;
        for (const Value& input : node.inputs)
            inputs.push_back(&results[input.index]);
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

Cost Graph::cost(double tokens, const Batch& batch) const {
    Cost total;
    int64_t liveFeatures = 0;
    for (size_t index = 0; index < m_nodes.size(); ++index) {
        const Node& node = m_nodes[index];
        liveFeatures += node.width;
        if (!node.operation)
            continue;
        const Cost own = node.operation->cost(tokens, batch);
        total.flops += own.flops;
        const int64_t sharedFeatures = overwritesInput(index) ? node.width : 0;
        total.features = std::max(total.features, liveFeatures - sharedFeatures + own.features);
        for (const Value& input : node.inputs)
            liveFeatures -= isSpentAfter(input.index, index) ? input.width : 0;
    }
    return total;
}

} // namespace ql
