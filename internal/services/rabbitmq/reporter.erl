%% Each node of a cluster evaluates this once it has booted. It answers one
%% question on each connection to Port, in JSON: a line with a queue's name asks
%% about that queue, and an empty line about the cluster. It changes nothing.
%%
%% The command-line tools would boot a VM for each question, and they and the
%% management API ask other nodes, which hangs during a partition.

Cluster = fun() ->
    Running = case erlang:function_exported(rabbit_nodes, list_running, 0) of
        true -> rabbit_nodes:list_running();
        false -> rabbit_nodes:all_running()
    end,
    #{running => [N || N <- Running, lists:member(N, [node() | nodes()])],
      partitions => rabbit_node_monitor:partitions()}
end.

Quorum = fun(Group) ->
    case {ra_leaderboard:lookup_leader(Group), whereis(Group), ets:lookup(ra_state, Group)} of
        {{_, Leader}, Pid, [State]} when is_pid(Pid) ->
            Role = case Leader of Self when Self =:= node() -> leader; _ -> follower end,
            #{leader => Leader,
              members => [N || {_, N} <- ra_leaderboard:lookup_members(Group)],
              online => element(2, State) =:= Role};
        _ ->
            #{problem => <<"its member of the queue is down or knows no leader">>}
    end
end.

%% Only the mirrors that hold every message count as members.
Classic = fun(Q) ->
    Mirrors = (catch amqqueue:get_sync_slave_pids(Q)),
    Pids = [amqqueue:get_pid(Q) | [P || is_list(Mirrors), P <- Mirrors]],
    #{leader => node(hd(Pids)),
      members => [node(P) || P <- Pids],
      online => lists:all(fun erlang:is_process_alive/1, [P || P <- Pids, node(P) =:= node()])}
end.

%% This reads the node's own tables, and waits for nobody.
Queue = fun(Name) ->
    case rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, Name)) of
        {ok, Q} ->
            case amqqueue:get_pid(Q) of
                {Group, _} -> Quorum(Group);
                _ -> Classic(Q)
            end;
        {error, not_found} ->
            #{problem => <<"it knows no such queue">>}
    end
end.

Answer = fun(Question) ->
    try
        case {rabbit:is_running(), Question} of
            {false, _} -> #{problem => <<"RabbitMQ is not running on it">>};
            {true, <<>>} -> Cluster();
            {true, Name} -> Queue(Name)
        end
    catch
        _:Reason -> #{problem => unicode:characters_to_binary(io_lib:format("~0tP", [Reason, 12]))}
    end
end.

Serve = fun Accept(From) ->
    {ok, Socket} = gen_tcp:accept(From),
    spawn(fun() -> Accept(From) end),
    catch begin
        {ok, Line} = gen_tcp:recv(Socket, 0, 60000),
        gen_tcp:send(Socket, rabbit_json:encode(Answer(string:chomp(Line))))
    end,
    gen_tcp:close(Socket)
end.

{ok, Listener} = gen_tcp:listen(Port, [binary, {ip, {127, 0, 0, 1}}, {packet, line}, {active, false}, {reuseaddr, true}, {backlog, 128}]).
ok = gen_tcp:controlling_process(Listener, spawn(timer, sleep, [infinity])).
spawn(fun() -> Serve(Listener) end).
