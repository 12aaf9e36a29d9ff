;;; definitions
(class_definition name: (identifier) @name) @definition.class
(function_definition name: (identifier) @name) @definition.function
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @definition.type
(class_definition body: (block (expression_statement (assignment left: (identifier) @name) @definition.field)))
(module (expression_statement (assignment left: (identifier) @name) @definition.constant))
((assignment left: (attribute object: (identifier) @_self attribute: (identifier) @name)) @definition.attribute
  (#eq? @_self "self"))

;;; bases
(class_definition superclasses: (argument_list [(identifier) @base (attribute) @base (subscript value: (_) @base)]))

;;; imports
((import_statement name: [(dotted_name) @module (aliased_import name: (_) @module alias: (_) @alias)]) @import
  (#set! binds "module"))
(import_from_statement
  module_name: (_) @module
  name: [(dotted_name) @name (aliased_import name: (_) @name alias: (_) @alias)]) @import
(future_import_statement "__future__" @module name: (dotted_name) @name) @import
(import_from_statement module_name: (_) @module (wildcard_import) @all) @import

;;; strings
(string) @string
