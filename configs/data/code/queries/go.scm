;;; definitions
(function_declaration name: (_) @name) @definition.function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @definition.function
(method_elem name: (_) @name) @definition.function
(type_spec name: (_) @name) @definition.type
(type_alias name: (_) @name) @definition.type
(field_declaration name: (_) @name) @definition.field
(const_spec name: (identifier) @name) @definition.constant
(source_file (var_declaration [
  (var_spec name: (identifier) @name) @definition.constant
  (var_spec_list (var_spec name: (identifier) @name) @definition.constant)]))

;;; bases
(field_declaration !name type: (_) @base)
(interface_type (type_elem [(type_identifier) (qualified_type)] @base))

;;; imports
((import_spec !name path: (_ (_) @module)) @import (#set! binds "last"))
(import_spec name: [(package_identifier) @alias (dot) @all (blank_identifier)] path: (_ (_) @module)) @import

;;; strings
[(interpreted_string_literal) (raw_string_literal)] @string
