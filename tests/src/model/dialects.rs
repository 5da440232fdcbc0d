//! The four wire formats. A streamed reply is sent as one buffered body.

use super::step::Reply;
use super::{INPUT_TOKENS, OUTPUT_TOKENS, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

const TOTAL_TOKENS: u64 = INPUT_TOKENS + OUTPUT_TOKENS;

#[derive(Clone, Copy)]
pub enum Dialect {
    Chat,
    Messages,
    Responses,
    Gemini,
}

impl Dialect {
    pub fn of(path: &str) -> Option<Dialect> {
        let routes = [
            ("/chat/completions", Dialect::Chat),
            ("/messages", Dialect::Messages),
            ("/responses", Dialect::Responses),
            ("enerateContent", Dialect::Gemini),
        ];
        routes.into_iter().find(|(suffix, _)| path.ends_with(suffix)).map(|(_, dialect)| dialect)
    }

    pub fn reply(self, request: &Request, reply: Reply, id: usize) -> Response {
        if let Reply::Fail(status, message) = reply {
            let error = json!({ "type": error_type(status), "code": status, "message": message });
            let body = json_reply(&json!({ "type": "error", "error": error }));
            return (StatusCode::from_u16(status).unwrap(), [("retry-after", "1")], body).into_response();
        }
        match self {
            Dialect::Chat => chat(request, reply, id),
            Dialect::Messages => messages(request, reply, id),
            Dialect::Responses => responses(reply, id),
            Dialect::Gemini => gemini(request, reply),
        }
    }
}

pub fn error_type(status: u16) -> &'static str {
    match status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        429 => "rate_limit_error",
        _ => "api_error",
    }
}

pub fn json_reply(body: &Value) -> Response {
    ([("content-type", "application/json")], body.to_string()).into_response()
}

fn stream(events: &[Value], ending: &str) -> Response {
    let frame = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    ([("content-type", "text/event-stream")], events.iter().map(frame).collect::<String>() + ending)
        .into_response()
}

fn text_of(reply: Reply) -> String {
    match reply {
        Reply::Text(text) => text,
        _ => unreachable!("only Responses has code"),
    }
}

fn chat(request: &Request, reply: Reply, id: usize) -> Response {
    let (message, finish) = match reply {
        Reply::Call { name, arguments, .. } => {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            let call =
                json!({ "index": 0, "id": format!("call_{id}"), "type": "function", "function": function });
            (json!({ "role": "assistant", "content": null, "tool_calls": [call] }), "tool_calls")
        }
        other => (json!({ "role": "assistant", "content": text_of(other) }), "stop"),
    };
    let usage = json!({ "prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": TOTAL_TOKENS });
    let body = |object: &str, choices: Value, usage: &Value| {
        json!({
            "id": format!("chat_{id}"), "object": object, "created": 1, "model": request.body["model"],
            "choices": choices, "usage": usage,
        })
    };
    if request.body["stream"] != true {
        let choices = json!([{ "index": 0, "message": message, "finish_reason": finish }]);
        return json_reply(&body("chat.completion", choices, &usage));
    }
    let chunks = [
        (json!([{ "index": 0, "delta": message, "finish_reason": null }]), &Value::Null),
        (json!([{ "index": 0, "delta": {}, "finish_reason": finish }]), &Value::Null),
        (json!([]), &usage),
    ];
    stream(&chunks.map(|(choices, usage)| body("chat.completion.chunk", choices, usage)), "data: [DONE]\n\n")
}

fn messages(request: &Request, reply: Reply, id: usize) -> Response {
    let (whole, empty, delta, stop) = match reply {
        Reply::Call { name, arguments, .. } => {
            let block = |input| json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": input });
            let delta = json!({ "type": "input_json_delta", "partial_json": arguments.to_string() });
            (block(arguments), block(json!({})), delta, "tool_use")
        }
        other => {
            let (text, block) = (text_of(other), |kind, text: &str| json!({ "type": kind, "text": text }));
            (block("text", &text), block("text", ""), block("text_delta", &text), "end_turn")
        }
    };
    let message = |content: Value, stop: Option<&str>| {
        json!({
            "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": request.body["model"],
            "content": content, "stop_reason": stop,
            "usage": { "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS },
        })
    };
    if request.body["stream"] != true {
        return json_reply(&message(json!([whole]), Some(stop)));
    }
    let events = [
        json!({ "type": "message_start", "message": message(json!([]), None) }),
        json!({ "type": "content_block_start", "index": 0, "content_block": empty }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": OUTPUT_TOKENS } }),
        json!({ "type": "message_stop" }),
    ];
    stream(&events, "")
}

fn responses(reply: Reply, id: usize) -> Response {
    let call_id = format!("call_{id}");
    let item = match reply {
        Reply::Code(input) => {
            json!({ "type": "custom_tool_call", "call_id": call_id, "name": "exec", "input": input })
        }
        Reply::Call { name, namespace, arguments } => json!({
            "type": "function_call", "call_id": call_id, "name": name, "namespace": namespace,
            "arguments": arguments.to_string(),
        }),
        other => json!({
            "type": "message", "role": "assistant", "id": format!("msg_{id}"),
            "content": [{ "type": "output_text", "text": text_of(other) }],
        }),
    };
    let usage =
        json!({ "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": TOTAL_TOKENS });
    let id = format!("resp_{id}");
    let events = [
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "output_index": 0, "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ];
    stream(&events, "")
}

fn gemini(request: &Request, reply: Reply) -> Response {
    let part = match reply {
        Reply::Call { name, arguments, .. } => json!({ "functionCall": { "name": name, "args": arguments } }),
        other => json!({ "text": text_of(other) }),
    };
    let body = json!({
        "candidates": [{ "index": 0, "finishReason": "STOP", "content": { "role": "model", "parts": [part] } }],
        "usageMetadata": {
            "promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS, "totalTokenCount": TOTAL_TOKENS,
        },
    });
    if request.path.contains(":stream") { stream(&[body], "") } else { json_reply(&body) }
}
