target_sources(ktune_core PRIVATE
  arithmetic.cpp builtins.cpp evaluator.cpp expression.cpp integer_program.cpp lexer.cpp parser.cpp
  resolver.cpp sequences.cpp)
