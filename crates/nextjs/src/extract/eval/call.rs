//! Calls of the app's own functions.

use std::rc::Rc;

use oxc_ast::ast::*;
use oxc_span::Span;

use super::Walk;
use super::expression::constant;
use super::foreign::only_inspects;
use super::limits::{MAX_RECURSION, MAX_WRAPPER_RECURSION};
use super::object::Kind;
use super::scope::ScopeId;
use super::sources::Site;
use super::statement::Flow;
use super::value::{Alternative, Value, nth};

#[derive(Clone, Copy)]
pub enum Code<'a> {
    Function(&'a Function<'a>),
    Arrow(&'a ArrowFunctionExpression<'a>),
}

impl<'a> Code<'a> {
    fn parts(self) -> (Span, &'a FormalParameters<'a>, Option<&'a FunctionBody<'a>>) {
        match self {
            Self::Function(function) => (function.span, &function.params, function.body.as_deref()),
            Self::Arrow(arrow) => (arrow.span, &arrow.params, arrow.body.as_function_body()),
        }
    }
}

/// A call in progress.
#[derive(Clone)]
pub struct Frame<'a> {
    function: Site,
    caller: Site,
    arguments: Rc<[Value<'a>]>,
    /// The length of the path when the call began.
    path: usize,
    results: Vec<Alternative<'a>>,
}

impl<'a> Walk<'a, '_> {
    pub fn function(&mut self, scope: ScopeId, function: &'a Function<'a>) -> Value<'a> {
        Value::Object(self.create(Kind::Function(Code::Function(function), scope), Vec::new()))
    }

    pub fn is_function(&self, value: &Value<'a>) -> bool {
        matches!(value, Value::Object(id) if matches!(self.objects[*id].kind, Kind::Function(..) | Kind::Bound))
    }

    pub fn arguments(&mut self, scope: ScopeId, arguments: &'a [Argument<'a>]) -> Vec<Value<'a>> {
        let mut values = Vec::new();
        for argument in arguments {
            if let Argument::SpreadElement(spread) = argument {
                let list = self.eval(scope, &spread.argument);
                values.extend(self.items(&list).0);
            } else if let Some(expression) = argument.as_expression() {
                values.push(self.eval(scope, expression));
            }
        }
        values
    }

    pub fn call_expression(&mut self, scope: ScopeId, call: &'a CallExpression<'a>) -> Value<'a> {
        let callee = call.callee.get_inner_expression();
        if let Some(result) = self.super_call(scope, call) {
            return result;
        }
        if callee.is_specific_id("require") {
            let specifier = call
                .arguments
                .first()
                .and_then(Argument::as_expression)
                .and_then(constant);
            return match self.import_at_runtime(specifier, self.site) {
                Value::Namespace(file) => self
                    .commonjs_exports(file)
                    .unwrap_or(Value::Namespace(file)),
                foreign => foreign,
            };
        }
        let Some(member) = callee.as_member_expression() else {
            let function = self.eval(scope, callee);
            if call.optional && function.is_nullish() {
                return Value::Undefined;
            }
            let arguments = self.arguments(scope, &call.arguments);
            return self.call(&function, &Value::Undefined, &arguments, self.site);
        };
        let owner = self.eval(scope, member.object());
        let key = self.member_key(scope, member);
        let arguments = self.arguments(scope, &call.arguments);
        self.each(&owner, |walk, owner| {
            walk.each(&key, |walk, key| match key.as_key() {
                Some(name) => walk.call_method(owner, &name, &arguments),
                None => {
                    let function = walk.index(owner, key);
                    walk.call(&function, owner, &arguments, walk.site)
                }
            })
        })
    }

    pub fn call_method(
        &mut self,
        owner: &Value<'a>,
        name: &str,
        arguments: &[Value<'a>],
    ) -> Value<'a> {
        let is_own = matches!(owner, Value::Object(id) if self.objects[*id].field(name).is_some());
        if !is_own && let Some(result) = self.builtin_method(owner, name, arguments) {
            return result;
        }
        // A method of the language that is not modelled may do anything with what its owner holds.
        let is_builtin = match owner {
            Value::Object(id) => {
                self.objects[*id].is_list() || matches!(self.objects[*id].kind, Kind::Map)
            }
            _ => matches!(owner, Value::Text(_)),
        };
        if is_builtin && !is_own {
            if only_inspects(name) {
                return self.runtime();
            }
            self.hand_over(owner);
            return self.call_opaque(arguments);
        }
        let function = self.member(owner, name);
        self.each(&function, |walk, function| match function {
            Value::Object(_) if walk.is_query_method(function, name) => walk.query(arguments),
            Value::Undefined => {
                // The owner was filled in by code that was not followed, so only the name tells what this is.
                let owner = walk.runtime();
                let function = walk.member(&owner, name);
                walk.call(&function, &owner, arguments, walk.site)
            }
            _ => walk.call(function, owner, arguments, walk.site),
        })
    }

    pub fn call(
        &mut self,
        function: &Value<'a>,
        this: &Value<'a>,
        arguments: &[Value<'a>],
        site: Site,
    ) -> Value<'a> {
        let result = self.deeper(site, |walk| {
            walk.each(function, |walk, function| match function {
                Value::Object(id) => match walk.objects[*id].kind {
                    Kind::Function(..) if walk.is_query_function(*id, arguments) => {
                        walk.query(arguments)
                    }
                    Kind::Function(code, scope) => {
                        walk.within_budget(*id, arguments, |walk, arguments| {
                            walk.run(code, scope, this, arguments)
                        })
                    }
                    Kind::Bound => {
                        let bound = walk.objects[*id].items.clone();
                        let all: Vec<_> = bound.iter().skip(2).chain(arguments).cloned().collect();
                        walk.call(&nth(&bound, 0), &nth(&bound, 1), &all, site)
                    }
                    // Only React calls a class.
                    Kind::Class(..) => walk.class_component(function, arguments),
                    _ => walk.call_opaque(arguments),
                },
                Value::Unknown(unknown) => walk.call_foreign(unknown, arguments),
                Value::Text(_) => walk.call_opaque(arguments),
                _ => Value::Undefined,
            })
        });
        result.unwrap_or_else(|| self.runtime())
    }

    pub fn run(
        &mut self,
        code: Code<'a>,
        outer: ScopeId,
        this: &Value<'a>,
        arguments: &[Value<'a>],
    ) -> Value<'a> {
        let (span, parameters, body) = code.parts();
        let function = self.at_span(outer, span);
        let is_wrapper = arguments.iter().any(|argument| self.is_function(argument));
        let running = self
            .frames
            .iter()
            .filter(|frame| frame.function == function)
            .count();
        let limit = if is_wrapper {
            MAX_WRAPPER_RECURSION
        } else {
            MAX_RECURSION
        };
        if running >= limit {
            return self.call_opaque(arguments);
        }
        let path = self.path.len();
        let jumps = self.jumps;
        let assignments = self.assignments;
        self.frames.push(Frame {
            function,
            caller: self.site,
            arguments: arguments.into(),
            path,
            results: Vec::new(),
        });

        let scope = self.inner_scope(outer);
        self.scopes[scope].is_function = true;
        if let Code::Function(_) = code {
            self.declare(scope, "this", this.clone());
        }
        self.parameters(scope, parameters, this, arguments);
        match (code, body) {
            (_, Some(body)) => {
                if self.block(scope, &body.statements) == Flow::Next {
                    self.give_back(&Value::Undefined);
                }
            }
            (Code::Arrow(arrow), None) => {
                let result = arrow
                    .body
                    .as_expression()
                    .map_or(Value::Undefined, |body| self.eval(scope, body));
                self.give_back(&result);
            }
            (Code::Function(_), None) => {}
        }

        self.path.truncate(path);
        self.jumps = jumps;
        self.assignments = assignments;
        let results = self
            .frames
            .pop()
            .map(|frame| frame.results)
            .unwrap_or_default();
        if matches!(code, Code::Function(function) if function.generator) {
            return self.runtime();
        }
        self.one_of(results)
    }

    fn parameters(
        &mut self,
        scope: ScopeId,
        parameters: &'a FormalParameters<'a>,
        this: &Value<'a>,
        arguments: &[Value<'a>],
    ) {
        for (index, parameter) in parameters.items.iter().enumerate() {
            let value = self.or_default(
                scope,
                &nth(arguments, index),
                parameter.initializer.as_deref(),
            );
            // `constructor(private table: string)` declares a field.
            if let (true, Value::Object(this), Some(name)) = (
                parameter.has_modifier(),
                this,
                parameter.pattern.get_identifier_name(),
            ) {
                self.set_field(*this, name.as_str(), value.clone());
            }
            self.bind(scope, &parameter.pattern, value, false);
        }
        if let Some(rest) = &parameters.rest {
            let others = self.list(
                arguments
                    .iter()
                    .skip(parameters.items.len())
                    .cloned()
                    .collect(),
                true,
            );
            self.bind(scope, &rest.rest.argument, others, false);
        }
    }

    /// Records a result of the call in progress, with the choices that led to it.
    pub fn give_back(&mut self, value: &Value<'a>) {
        let start = self.frames.last().map_or(0, |frame| frame.path);
        let mut results = value.alternatives();
        for step in self.path.get(start..).unwrap_or_default().to_vec() {
            results = self.restrict(results, step.taken());
        }
        self.spend(results.len());
        if let Some(frame) = self.frames.last_mut() {
            frame.results.extend(results);
        }
    }

    /// Finds the call that first passed on an unknown value, which is a better place to report than the depths of a wrapper.
    pub fn first_passed(&self, value: &Value<'a>) -> Site {
        let passes = |frame: &&Frame<'a>| {
            let mut given = frame.arguments.iter().flat_map(Value::alternatives);
            !frame.caller.span.is_empty() && given.any(|(_, argument)| argument.same(value))
        };
        self.frames
            .iter()
            .find(passes)
            .map_or(self.site, |frame| frame.caller)
    }
}
